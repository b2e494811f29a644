output "alert_topic_arn" {
  description = "The topic that carries each alert as JSON."
  value       = aws_cloudformation_stack.audit.outputs["AlertTopic"]
}

output "text_topic_arn" {
  description = "The topic that carries each alert as text."
  value       = aws_cloudformation_stack.audit.outputs["TextTopic"]
}

output "settings" {
  description = "The stack's parameters, as the CLI's holdfast.yaml has them."
  value       = lookup(aws_cloudformation_stack.audit.outputs, "Settings", "{}")
}
