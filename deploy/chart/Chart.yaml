apiVersion: v2
name: tenant-portal
description: A self-service portal for a university's Kubernetes lab cluster
type: application
version: 0.2.0
appVersion: 0.2.0
annotations:
  artifacthub.io/license: Apache-2.0
kubeVersion: ">=1.30.0-0"  # for ValidatingAdmissionPolicies
