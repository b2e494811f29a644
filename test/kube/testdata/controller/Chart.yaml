apiVersion: v2
name: controller
description: A controller with a leader lease, whose RBAC can be got wrong in the usual ways.
version: 1.0.0
