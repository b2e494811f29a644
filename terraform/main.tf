# Installs a release of Holdfast: uploads its files and makes its CloudFormation stacks, which define every resource.
# The module reads the folders beside its own, so use it from an unpacked release. The audit stack goes in the
# provider's region.

terraform {
  required_version = ">= 1.5"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.0" # the first in which a resource can name its own region
    }
  }
}

data "aws_region" "home" {}
data "aws_partition" "this" {}

locals {
  root    = "${path.module}/.."
  release = jsondecode(file("${local.root}/release.json"))
  name    = local.release.name
  home    = data.aws_region.home.region

  # The audit stack refuses a region that it collects from in any case.
  more_regions       = setsubtract(var.regions, concat([local.home], local.release.regions))
  forwarding_regions = setsubtract(setunion(var.regions, local.release.regions), [local.home])

  parameters = {
    OrganizationId      = var.organization_id
    OrganizationUnits   = join(",", var.organization_units)
    ExcludedAccounts    = join(",", var.excluded_accounts)
    IsManagementAccount = var.is_management_account ? "true" : ""
    Regions             = join(",", local.more_regions)
    Email               = var.email
    AlarmEmail          = var.alarm_email
    SlackSecret         = var.slack_secret
    SlackChannel        = var.slack_channel
    PagerDutySecret     = var.pagerduty_secret
    PagerDutyRegion     = var.pagerduty_region
    TopicIsEnough       = var.topic_is_enough ? "true" : ""
    ExistingTable       = var.existing_table ? "true" : ""
  }
  # Only these are passed, since a template has no parameter for a setting that was fixed when it was built.
  given_parameters = { for name, value in local.parameters : name => value if value != "" }
}

resource "aws_cloudformation_stack" "audit" {
  name         = local.name
  template_url = local.template_urls[local.name]
  capabilities = ["CAPABILITY_NAMED_IAM"]
  parameters   = merge(local.given_parameters, { Bucket = var.bucket })
  depends_on   = [aws_s3_object.code]

  # The stack waits for its StackSet, which can take far longer than the provider's 30 minutes.
  timeouts {
    create = "3h"
    update = "3h"
    delete = "3h"
  }
}

resource "aws_cloudformation_stack" "forward" {
  for_each      = local.forwarding_regions
  region        = each.key
  name          = "${local.name}-forward-${each.key}"
  template_body = file("${local.root}/cloudformation/${local.name}-forward.template.json")
  capabilities  = ["CAPABILITY_NAMED_IAM"]
  parameters    = { AuditRegion = local.home }
  depends_on    = [aws_cloudformation_stack.audit]
}

resource "aws_cloudformation_stack" "relay" {
  for_each     = toset(local.release.relay_regions)
  region       = each.key
  name         = "${local.name}-relay-${each.key}"
  template_url = local.template_urls["${local.name}-relay-${each.key}"]
  capabilities = ["CAPABILITY_NAMED_IAM"]
  parameters   = { AuditRegion = local.home, Bucket = local.buckets[each.key] }
  depends_on   = [aws_cloudformation_stack.audit, aws_s3_object.code]
}
