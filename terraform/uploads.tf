# Every key follows its file's content, so a new release changes the stacks. create_before_destroy keeps the earlier
# release's files until the stacks have been updated, since a rollback needs them.

locals {
  # Lambda reads code only from a bucket in its own region.
  buckets = merge(var.relay_buckets, { (local.home) = var.bucket })

  code_regions = setunion([local.home], local.release.relay_regions)
  code = {
    for pair in setproduct(local.code_regions, fileset("${local.root}/functions", "*.zip")) :
    "${pair[0]}/${pair[1]}" => { region = pair[0], file = pair[1] }
  }

  # These stacks' templates can be too large to send in a request. Each goes in the bucket of its stack's region.
  template_regions = merge(
    { (local.name) = local.home },
    { for region in local.release.relay_regions : "${local.name}-relay-${region}" => region },
  )
  template_files = {
    for stack in keys(local.template_regions) : stack => "${local.root}/cloudformation/${stack}.template.json"
  }
  template_urls = {
    for stack, object in aws_s3_object.template :
    stack => "https://s3.${object.region}.${data.aws_partition.this.dns_suffix}/${object.bucket}/${object.key}"
  }
}

resource "aws_s3_object" "code" {
  for_each = local.code
  region   = each.value.region
  bucket   = local.buckets[each.value.region]
  key      = "${local.release.code_prefix}${each.value.file}"
  source   = "${local.root}/functions/${each.value.file}"

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_s3_object" "template" {
  for_each = local.template_regions
  region   = each.value
  bucket   = local.buckets[each.value]
  key      = "${local.release.code_prefix}${filesha256(local.template_files[each.key])}.template.json"
  source   = local.template_files[each.key]

  lifecycle {
    create_before_destroy = true
  }
}
