# The audit stack checks these values. Leave out any that `make dist SETTINGS=FILE` has fixed in the release.

variable "bucket" {
  description = "An existing bucket in the provider's region, for the functions' code and the audit stack's template."
  type        = string
  nullable    = false
}

variable "relay_buckets" {
  description = "An existing bucket for each other region in which the release's settings name a cluster, by region."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "organization_id" {
  description = "The organization whose accounts may send their events. With none, only this account is audited."
  type        = string
  default     = ""
  nullable    = false
}

variable "organization_units" {
  description = "The roots or units to which a StackSet deploys the member template."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "excluded_accounts" {
  description = "Accounts of the organization that are left out of the audit."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "is_management_account" {
  description = "Whether this is the management account, and not a delegated administrator."
  type        = bool
  default     = false
  nullable    = false
}

variable "regions" {
  description = "More regions to collect from. The provider's and IAM's are always included."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "email" {
  description = "An address for the text of the alerts."
  type        = string
  default     = ""
  nullable    = false
}

variable "alarm_email" {
  description = "An address for Holdfast's own alarms. With none, they go to email."
  type        = string
  default     = ""
  nullable    = false
}

variable "slack_secret" {
  description = "The name or ARN of the secret that holds a Slack bot token or a webhook's URL."
  type        = string
  default     = ""
  nullable    = false
}

variable "slack_channel" {
  description = "The channel to post to. A bot token needs it."
  type        = string
  default     = ""
  nullable    = false
}

variable "pagerduty_secret" {
  description = "The name or ARN of the secret that holds a PagerDuty integration key."
  type        = string
  default     = ""
  nullable    = false
}

variable "pagerduty_region" {
  description = "The service region of the PagerDuty account: us, which is the default, or eu."
  type        = string
  default     = ""
  nullable    = false
}

variable "topic_is_enough" {
  description = "Whether you will subscribe to the topics of alerts and alarms yourself."
  type        = bool
  default     = false
  nullable    = false
}

variable "existing_table" {
  description = "Whether to use the table that an earlier installation left."
  type        = bool
  default     = false
  nullable    = false
}
