{{/* Written by `make chart`, from portal/install/manifests.py. Do not edit. */}}
{{- define "portal.defaults" }}
PORTAL_ADDONS: []
PORTAL_ADMISSION_EXEMPT: []
PORTAL_BLOCKED_NAMESPACES: []
PORTAL_BLOCKED_NETWORKS:
- 169.254.169.254/32
- fd00:ec2::254/128
- fd20:ce::254/128
- 168.63.129.16/32
- 100.100.100.200/32
PORTAL_CROWNLABS: false
PORTAL_DRIVE_CLASS: ''
PORTAL_DRIVE_MIRROR_CLASS: ''
PORTAL_DRIVE_NAMESPACE: mydrive-pvcs
PORTAL_MANAGER_ROLE: tenant-portal-workspace-manager
PORTAL_MUTATING_POLICY: ''
PORTAL_NAMESPACE: portal-system
PORTAL_POD_SECURITY: baseline
PORTAL_TENANT_ROLE: tenant-portal-workloads
PORTAL_TOKEN_NAMESPACE: portal-tokens
PORTAL_WEBHOOK_CA_FILE: ''
PORTAL_WEBHOOK_SECRET: ''
PORTAL_WEBHOOK_URL: ''
{{- end }}

{{- define "portal.generated" }}
{{- $pools := has "pools" (splitList "," .PORTAL_ADDONS) }}
{{- $classifiers := has "classifiers" (splitList "," .PORTAL_ADDONS) }}
{{- $capacity := has "capacity" (splitList "," .PORTAL_ADDONS) }}
{{- $apps := has "apps" (splitList "," .PORTAL_ADDONS) }}
{{- $crownlabs := has (lower .PORTAL_CROWNLABS) (list "true" "yes" "on" "1") }}
{{- $drive := .PORTAL_DRIVE_CLASS }}
{{- $mirror := .PORTAL_DRIVE_MIRROR_CLASS }}
{{- $privileged := eq .PORTAL_POD_SECURITY "privileged" }}
{{- $mutating := .PORTAL_MUTATING_POLICY }}
{{- $blocking := print .PORTAL_BLOCKED_NETWORKS .PORTAL_BLOCKED_NAMESPACES | replace "," "" }}
{{- $webhookUrl := .PORTAL_WEBHOOK_URL }}
{{- $exemptUsers := regexMatch "(^|,)users=" .PORTAL_ADMISSION_EXEMPT }}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: tenants.crownlabs.polito.it
  spec:
    group: crownlabs.polito.it
    names:
      kind: Tenant
      listKind: TenantList
      plural: tenants
      singular: tenant
    scope: Cluster
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.firstName
        name: First Name
        type: string
      - jsonPath: .spec.lastName
        name: Last Name
        type: string
      - jsonPath: .spec.email
        name: Email
        priority: 10
        type: string
      - jsonPath: .status.personalNamespace.name
        name: Namespace
        priority: 10
        type: string
      - jsonPath: .status.ready
        name: Ready
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1alpha2
      schema:
        openAPIV3Schema:
          description: A person who uses the lab cluster.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What the person should have.
              properties:
                createSandbox:
                  default: false
                  description: Whether to keep a second namespace for experiments.
                  type: boolean
                email:
                  description: |-
                    E-mail address. Keycloak's, once the account is bound.
                  pattern: |-
                    ^[a-zA-Z0-9.!#$%&'*+\/=?^_`{|}~-]+@[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?(?:\.[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?)*$
                  type: string
                firstName:
                  description: |-
                    Given name. Keycloak's, once the account is bound.
                  type: string
                lastLogin:
                  description: The last sign-in to the portal.
                  format: date-time
                  type: string
                lastName:
                  description: |-
                    Family name. Keycloak's, once the account is bound.
                  type: string
                publicKeys:
                  description: SSH public keys, one OpenSSH line each.
                  items:
                    type: string
                  type: array
                quota:
                  description: |-
                    Replaces the workspaces' sum, in the parts that it names. No cap applies.
                  properties:
                    cpu:
                      anyOf:
                      - type: integer
                      - type: string
                      description: CPU cores, such as 2 or 500m.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    disk:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Storage for all volumes together, such as 50Gi.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    instances:
                      description: Lab instances at one time.
                      format: int32
                      minimum: 0
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Memory, such as 4Gi.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    otherResources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Amounts by resource, such as nvidia.com/gpu.
                      type: object
                  required: [cpu, instances, memory]
                  type: object
                workspaces:
                  description: Courses and roles.
                  items:
                    description: One course.
                    properties:
                      name:
                        description: The name of a Workspace.
                        type: string
                      role:
                        description: A candidate waits for approval and gains nothing yet.
                        enum: [manager, user, candidate]
                        type: string
                    required: [name, role]
                    type: object
                  type: array
                  x-kubernetes-list-map-keys: [name]
                  x-kubernetes-list-type: map
              required: [email, firstName, lastName]
              type: object
            status:
              description: What the portal last saw.
              properties:
                failingWorkspaces:
                  description: Missing workspaces, and candidacies where none is offered.
                  items:
                    type: string
                  type: array
                personalNamespace:
                  description: The namespace that holds course work.
                  properties:
                    created:
                      description: True once it can be used.
                      type: boolean
                    name:
                      description: Its name.
                      type: string
                  required: [created]
                  type: object
                quota:
                  description: The quota in force.
                  properties:
                    cpu:
                      anyOf:
                      - type: integer
                      - type: string
                      description: CPU cores, such as 2 or 500m.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    disk:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Storage for all volumes together, such as 50Gi.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    instances:
                      description: Lab instances at one time.
                      format: int32
                      minimum: 0
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Memory, such as 4Gi.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    otherResources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Amounts by resource, such as nvidia.com/gpu.
                      type: object
                  required: [cpu, instances, memory]
                  type: object
                ready:
                  description: True when the last reconcile went through and no workspace is failing.
                  type: boolean
                sandboxNamespace:
                  description: The namespace for experiments.
                  properties:
                    created:
                      description: True once it can be used.
                      type: boolean
                    name:
                      description: Its name.
                      type: string
                  required: [created]
                  type: object
                subscriptions:
                  additionalProperties:
                    enum: [Ok, Failed]
                    type: string
                  description: How the last sync with each outside service went.
                  type: object
              required: [failingWorkspaces, personalNamespace, ready, sandboxNamespace, subscriptions]
              type: object
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: workspaces.crownlabs.polito.it
  spec:
    group: crownlabs.polito.it
    names:
      kind: Workspace
      listKind: WorkspaceList
      plural: workspaces
      singular: workspace
    scope: Cluster
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.prettyName
        name: Pretty Name
        type: string
      - jsonPath: .status.namespace.name
        name: Namespace
        type: string
      - jsonPath: .status.ready
        name: Ready
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: A course.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What the course should be.
              properties:
                autoEnroll:
                  description: Whether people can join by themselves. Empty means no.
                  enum: ['', withApproval, immediate]
                  type: string
                gpuHoursPerWeek:
                  description: For each member. Without it there is no limit.
                  minimum: 0
                  type: integer
                permissions:
                  description: What members may do beside their quota.
                  properties:
                    ingress:
                      description: Whether they may make Ingresses, for host names of their own.
                      type: boolean
                    storageClasses:
                      description: |-
                        The StorageClasses for them. Empty means the site's.
                      items:
                        type: string
                      type: array
                    tolerations:
                      description: The keys of the taints that their pods may tolerate.
                      items:
                        type: string
                      type: array
                  type: object
                prettyName:
                  description: The name that people see.
                  type: string
                quota:
                  description: What each member adds to their own quota.
                  properties:
                    cpu:
                      anyOf:
                      - type: integer
                      - type: string
                      description: CPU cores, such as 2 or 500m.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    disk:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Storage for all volumes together, such as 50Gi.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    instances:
                      description: Lab instances at one time.
                      format: int32
                      minimum: 1
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Memory, such as 4Gi.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    otherResources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Amounts by resource, such as nvidia.com/gpu.
                      type: object
                  required: [cpu, instances, memory]
                  type: object
              required: [prettyName, quota]
              type: object
            status:
              description: What the portal last saw.
              properties:
                namespace:
                  description: The namespace that the managers share.
                  properties:
                    created:
                      description: True once it can be used.
                      type: boolean
                    name:
                      description: Its name.
                      type: string
                  required: [created]
                  type: object
                ready:
                  description: True when the last reconcile went through.
                  type: boolean
                subscription:
                  additionalProperties:
                    enum: [Ok, Failed]
                    type: string
                  description: How the last sync with each outside service went.
                  type: object
              type: object
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: v1
  kind: Namespace
  metadata:
    name: '{{ .PORTAL_NAMESPACE }}'
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      pod-security.kubernetes.io/enforce: restricted
    name: '{{ .PORTAL_TOKEN_NAMESPACE }}'
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
{{- if $privileged }}
      pod-security.kubernetes.io/enforce: privileged
{{- end }}
{{- if (not $privileged) }}
      pod-security.kubernetes.io/enforce: '{{ .PORTAL_POD_SECURITY }}'
{{- end }}
      tenant-portal/admission: enforce
    name: portal-probe
{{- if $drive }}
- apiVersion: v1
  kind: Namespace
  metadata:
    name: '{{ .PORTAL_DRIVE_NAMESPACE }}'
{{- end }}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: crownlabs-manage-instances
  rules:
  - apiGroups: [crownlabs.polito.it]
    resources: [instances, instances/status]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal-workloads
  rules:
  - apiGroups: ['']
    resources: [pods, configmaps, secrets, services, serviceaccounts, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: ['']
    resources: [pods/attach, pods/exec, pods/portforward, pods/proxy, services/proxy]
    verbs: [get, create]
  - apiGroups: ['']
    resources: [pods/ephemeralcontainers, pods/resize]
    verbs: [get, patch, update]
  - apiGroups: ['']
    resources: [pods/log, pods/status, endpoints, events, limitranges, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, deployments/scale, replicasets, replicasets/scale, statefulsets, statefulsets/scale]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [get, list, watch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal-read
  rules:
  - apiGroups: ['']
    resources: [pods, configmaps, services, serviceaccounts, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [pods/ephemeralcontainers, pods/resize]
    verbs: [get]
  - apiGroups: ['']
    resources: [pods/log, pods/status, endpoints, events, limitranges, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, deployments/scale, replicasets, replicasets/scale, statefulsets, statefulsets/scale]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal-rbac
  rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: ['']
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [impersonate]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal-workspace-manager
  rules:
  - apiGroups: ['']
    resources: [pods, configmaps, secrets, services, serviceaccounts, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: ['']
    resources: [pods/attach, pods/exec, pods/portforward, pods/proxy, services/proxy]
    verbs: [get, create]
  - apiGroups: ['']
    resources: [pods/ephemeralcontainers, pods/resize]
    verbs: [get, patch, update]
  - apiGroups: ['']
    resources: [pods/log, pods/status, endpoints, events, limitranges, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, deployments/scale, replicasets, replicasets/scale, statefulsets, statefulsets/scale]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [crownlabs.polito.it]
    resources: [templates]
    verbs: [get, list, watch, create, patch, delete, update, deletecollection]
{{- if $pools }}
  - apiGroups: [mps.playfab.com]
    resources: [gameserverbuilds]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [mps.playfab.com]
    resources: [gameserverbuilds/scale]
    verbs: [get, update, patch]
  - apiGroups: [mps.playfab.com]
    resources: [gameservers]
    verbs: [get, list, watch, delete]
{{- end }}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal-inspect
  rules:
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [list]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [list]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [list]
  - apiGroups: ['']
    resources: [services]
    verbs: [list]
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list]
  - apiGroups: [crownlabs.polito.it]
    resources: [instances]
    verbs: [list]
  - apiGroups: [crownlabs.polito.it]
    resources: [templates]
    verbs: [list]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal-storage-classes
  rules:
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: tenant-portal-storage-classes
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: tenant-portal-storage-classes
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal
  rules:
  - apiGroups: [crownlabs.polito.it]
    resources: [tenants, workspaces]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [crownlabs.polito.it]
    resources: [tenants]
    verbs: [update]
  - apiGroups: [crownlabs.polito.it]
    resources: [tenants/status, workspaces/status]
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resourceNames: [tenants.crownlabs.polito.it, workspaces.crownlabs.polito.it]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: ['']
    resources: [namespaces, resourcequotas, limitranges]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterroles, clusterrolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
{{- if $pools }}
    resourceNames: {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-pools" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }}
{{- end }}
{{- if (not $pools) }}
    resourceNames: {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }}
{{- end }}
    resources: [clusterroles]
    verbs: [bind]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch, deletecollection]
  - apiGroups: ['']
    resources: [events]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [persistentvolumeclaims, services]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets/status, statefulsets/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [get, list, create, patch, delete]
{{- if and $pools $drive }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) $classifiers $drive }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) (not $classifiers) $capacity }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) (not $classifiers) (not $capacity) $drive }}
  - apiGroups: ['']
{{- end }}
{{- if $drive }}
    resources: [persistentvolumes]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
  - apiGroups: ['']
    resourceNames: [mydrive-info]
    resources: [secrets]
    verbs: [get, list, watch, patch, delete]
{{- end }}
{{- if and $pools $crownlabs $drive $mirror }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) $classifiers $crownlabs $drive $mirror }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) (not $classifiers) $capacity $drive }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) (not $classifiers) (not $capacity) $crownlabs $drive $mirror }}
  - apiGroups: ['']
{{- end }}
{{- if and $crownlabs $drive $mirror }}
    resources: [persistentvolumeclaims]
    verbs: [get, watch, create, patch]
{{- end }}
{{- if $pools }}
  - apiGroups: [mps.playfab.com]
    resources: [gameserverbuilds, gameservers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [mps.playfab.com]
    resources: [gameserverbuilds/status, gameservers/status]
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resourceNames: [gameserverbuilds.mps.playfab.com]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get]
  - apiGroups: [apps]
    resourceNames: [thundernetes-controller-manager]
    resources: [deployments]
    verbs: [list]
{{- end }}
{{- if $classifiers }}
  - apiGroups: [lib.projectsveltos.io]
    resources: [classifiers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [lib.projectsveltos.io]
    resources: [classifiers/status]
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resourceNames: [classifiers.lib.projectsveltos.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [kubevirts]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
{{- end }}
{{- if and $pools $capacity }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) $classifiers $capacity }}
  - apiGroups: ['']
{{- end }}
{{- if and (not $pools) (not $classifiers) $capacity $crownlabs $drive $mirror }}
  - apiGroups: ['']
{{- end }}
{{- if $capacity }}
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resourceNames: [nodepools.containerazure.gcp.upbound.io, clustercapacityproviders.ecs.aws.upbound.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [containerazure.gcp.upbound.io]
    resources: [nodepools]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [ecs.aws.upbound.io]
    resources: [clustercapacityproviders]
    verbs: [get, list, watch, create, patch]
{{- end }}
{{- if $apps }}
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [patch]
{{- end }}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: tenant-portal
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: tenant-portal
  subjects:
  - kind: ServiceAccount
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
{{- if $pools }}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: gameserverbuilds.mps.playfab.com
  spec:
    group: mps.playfab.com
    names:
      kind: GameServerBuild
      listKind: GameServerBuildList
      plural: gameserverbuilds
      shortNames: [gsb]
      singular: gameserverbuild
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .status.currentStandingByReadyDesired
        name: StandBy
        type: string
      - jsonPath: .status.currentActive
        name: Active
        type: string
      - jsonPath: .status.crashesCount
        name: Crashes
        type: string
      - jsonPath: .status.health
        name: Health
        type: string
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: A pool of lab servers.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What the pool should be.
              properties:
                buildID:
                  description: Names the pool in `allocate`. It cannot be changed.
                  format: uuid
                  type: string
                buildMetadata:
                  description: Reaches each server as a file.
                  items:
                    properties:
                      key:
                        type: string
                      value:
                        type: string
                    required: [key, value]
                    type: object
                  type: array
                crashesToMarkUnhealthy:
                  description: After so many crashes no server is started.
                  minimum: 0
                  type: integer
                max:
                  description: The most servers, claimed or not.
                  minimum: 0
                  type: integer
                portsToExpose:
                  description: Container ports for the holder.
                  items:
                    format: int32
                    type: integer
                  type: array
                standingBy:
                  description: How many unclaimed servers to keep.
                  minimum: 0
                  type: integer
                template:
                  description: A pod template.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                titleID:
                  description: The name that people see.
                  format: string
                  minLength: 1
                  type: string
              required: [buildID, max, portsToExpose, standingBy, template, titleID]
              type: object
            status:
              description: What the portal last saw.
              properties:
                crashesCount:
                  type: integer
                currentActive:
                  type: integer
                currentInitializing:
                  type: integer
                currentPending:
                  type: integer
                currentStandingBy:
                  type: integer
                currentStandingByReadyDesired:
                  type: string
                health:
                  enum: [Healthy, Unhealthy]
                  type: string
              type: object
          type: object
      served: true
      storage: true
      subresources:
        scale:
          specReplicasPath: .spec.standingBy
          statusReplicasPath: .status.currentStandingBy
        status: {}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: gameservers.mps.playfab.com
  spec:
    group: mps.playfab.com
    names:
      kind: GameServer
      listKind: GameServerList
      plural: gameservers
      shortNames: [gs]
      singular: gameserver
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .status.health
        name: Health
        type: string
      - jsonPath: .status.state
        name: State
        type: string
      - jsonPath: .status.publicIP
        name: PublicIP
        type: string
      - jsonPath: .status.ports
        name: Ports
        type: string
      - jsonPath: .status.sessionID
        name: SessionID
        type: string
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: One lab server. The portal makes these.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: |-
                The pool's spec when this server was made.
              properties:
                buildID:
                  description: Names the pool in `allocate`. It cannot be changed.
                  format: uuid
                  type: string
                buildMetadata:
                  description: Reaches each server as a file.
                  items:
                    properties:
                      key:
                        type: string
                      value:
                        type: string
                    required: [key, value]
                    type: object
                  type: array
                portsToExpose:
                  description: Container ports for the holder.
                  items:
                    format: int32
                    type: integer
                  type: array
                template:
                  description: A pod template.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                titleID:
                  description: The name that people see.
                  format: string
                  minLength: 1
                  type: string
              required: [buildID, portsToExpose, template, titleID]
              type: object
            status:
              description: What the portal last saw.
              properties:
                ReachedActiveOn:
                  format: date-time
                  type: string
                ReachedInitializingOn:
                  format: date-time
                  type: string
                ReachedStandingByOn:
                  format: date-time
                  type: string
                health:
                  enum: [Healthy, Unhealthy]
                  type: string
                initialPlayers:
                  items:
                    type: string
                  type: array
                nodeAge:
                  description: In days.
                  type: integer
                nodeName:
                  type: string
                ports:
                  type: string
                publicIP:
                  type: string
                sessionCookie:
                  type: string
                sessionID:
                  type: string
                state:
                  enum: [Initializing, Active, StandingBy, Crashed, GameCompleted]
                  type: string
              type: object
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: tenant-portal-pools
  rules:
  - apiGroups: ['']
    resources: [pods, services]
    verbs: [get, list, create, patch, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [get, create]
{{- end }}
{{- if $classifiers }}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: classifiers.lib.projectsveltos.io
  spec:
    group: lib.projectsveltos.io
    names:
      kind: Classifier
      listKind: ClassifierList
      plural: classifiers
      singular: classifier
    scope: Cluster
    versions:
    - additionalPrinterColumns:
      - jsonPath: .status.machingClusterStatuses[0].managedLabels
        name: Labels
        type: string
      - jsonPath: .status.clusterInfo[0].status
        name: Status
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1beta1
      schema:
        openAPIV3Schema:
          description: Labels the cluster if its version and its objects meet some conditions.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              properties:
                classifierLabels:
                  description: The labels that a matching cluster gets.
                  items:
                    properties:
                      key:
                        type: string
                      value:
                        type: string
                    required: [key, value]
                    type: object
                  type: array
                deployedResourceConstraint:
                  description: What must be in the cluster.
                  properties:
                    aggregatedClassification:
                      description: Lua that defines evaluate(resources), and alone decides.
                      type: string
                    resourceSelectors:
                      description: Without an aggregated script, each must find an object.
                      items:
                        properties:
                          evaluate:
                            description: Lua that defines evaluate(obj), and keeps or drops each object.
                            type: string
                          evaluateCEL:
                            description: 'Not supported: the portal refuses it.'
                            items:
                              properties:
                                name:
                                  type: string
                                rule:
                                  type: string
                              required: [name, rule]
                              type: object
                            type: array
                          group:
                            description: Empty for the core group.
                            type: string
                          kind:
                            description: Such as Node.
                            minLength: 1
                            type: string
                          labelFilters:
                            description: All must hold.
                            items:
                              properties:
                                key:
                                  type: string
                                operation:
                                  enum: [Equal, Different, Has, DoesNotHave]
                                  type: string
                                value:
                                  type: string
                              required: [key, operation]
                              type: object
                            type: array
                          name:
                            description: Only the object of this name.
                            type: string
                          namespace:
                            description: Empty for all namespaces.
                            type: string
                          selector:
                            description: A label selector, which must hold too.
                            properties:
                              matchExpressions:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required: [key, operator]
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                          version:
                            description: Such as v1.
                            type: string
                        required: [group, kind, version]
                        type: object
                      type: array
                  required: [resourceSelectors]
                  type: object
                kubernetesVersionConstraints:
                  description: All must hold.
                  items:
                    properties:
                      comparison:
                        enum: [Equal, NotEqual, GreaterThan, LessThan, GreaterThanOrEqualTo, LessThanOrEqualTo]
                        type: string
                      version:
                        description: Such as v1.30.2, or 1.30 for all its patches.
                        type: string
                    required: [comparison, version]
                    type: object
                  type: array
              required: [classifierLabels]
              type: object
            status:
              properties:
                clusterInfo:
                  description: How the last evaluation went.
                  items:
                    properties:
                      cluster:
                        description: |-
                          The object that carries the cluster's labels.
                        properties:
                          apiVersion:
                            type: string
                          fieldPath:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          resourceVersion:
                            type: string
                          uid:
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      failureMessage:
                        type: string
                      hash:
                        description: Of the spec that was evaluated.
                        format: byte
                        type: string
                      status:
                        enum: [Provisioning, Provisioned, Failed, FailedNonRetriable, Removing, Removed]
                        type: string
                    required: [cluster, hash]
                    type: object
                  type: array
                machingClusterStatuses:
                  description: Has an entry while the cluster matches.
                  items:
                    properties:
                      clusterRef:
                        description: |-
                          The object that carries the cluster's labels.
                        properties:
                          apiVersion:
                            type: string
                          fieldPath:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          resourceVersion:
                            type: string
                          uid:
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      managedLabels:
                        description: The keys that this classifier owns.
                        items:
                          type: string
                        type: array
                      unManagedLabels:
                        description: The keys that another classifier owns.
                        items:
                          properties:
                            failureMessage:
                              type: string
                            key:
                              type: string
                          required: [key]
                          type: object
                        type: array
                    required: [clusterRef]
                    type: object
                  type: array
              type: object
          type: object
      served: true
      storage: true
      subresources:
        status: {}
    - additionalPrinterColumns:
      - jsonPath: .status.machingClusterStatuses[0].managedLabels
        name: Labels
        type: string
      - jsonPath: .status.clusterInfo[0].status
        name: Status
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Labels the cluster if its version and its objects meet some conditions.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              properties:
                classifierLabels:
                  description: The labels that a matching cluster gets.
                  items:
                    properties:
                      key:
                        type: string
                      value:
                        type: string
                    required: [key, value]
                    type: object
                  type: array
                deployedResourceConstraint:
                  description: What must be in the cluster.
                  properties:
                    aggregatedClassification:
                      description: Lua that defines evaluate(resources), and alone decides.
                      type: string
                    resourceSelectors:
                      description: Without an aggregated script, each must find an object.
                      items:
                        properties:
                          evaluate:
                            description: Lua that defines evaluate(obj), and keeps or drops each object.
                            type: string
                          evaluateCEL:
                            description: 'Not supported: the portal refuses it.'
                            items:
                              properties:
                                name:
                                  type: string
                                rule:
                                  type: string
                              required: [name, rule]
                              type: object
                            type: array
                          group:
                            description: Empty for the core group.
                            type: string
                          kind:
                            description: Such as Node.
                            minLength: 1
                            type: string
                          labelFilters:
                            description: All must hold.
                            items:
                              properties:
                                key:
                                  type: string
                                operation:
                                  enum: [Equal, Different, Has, DoesNotHave]
                                  type: string
                                value:
                                  type: string
                              required: [key, operation]
                              type: object
                            type: array
                          name:
                            description: Only the object of this name.
                            type: string
                          namespace:
                            description: Empty for all namespaces.
                            type: string
                          selector:
                            description: A label selector, which must hold too.
                            properties:
                              matchExpressions:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required: [key, operator]
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                          version:
                            description: Such as v1.
                            type: string
                        required: [group, kind, version]
                        type: object
                      type: array
                  required: [resourceSelectors]
                  type: object
                kubernetesVersionConstraints:
                  description: All must hold.
                  items:
                    properties:
                      comparison:
                        enum: [Equal, NotEqual, GreaterThan, LessThan, GreaterThanOrEqualTo, LessThanOrEqualTo]
                        type: string
                      version:
                        description: Such as v1.30.2, or 1.30 for all its patches.
                        type: string
                    required: [comparison, version]
                    type: object
                  type: array
              required: [classifierLabels]
              type: object
            status:
              properties:
                clusterInfo:
                  description: How the last evaluation went.
                  items:
                    properties:
                      cluster:
                        description: |-
                          The object that carries the cluster's labels.
                        properties:
                          apiVersion:
                            type: string
                          fieldPath:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          resourceVersion:
                            type: string
                          uid:
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      failureMessage:
                        type: string
                      hash:
                        description: Of the spec that was evaluated.
                        format: byte
                        type: string
                      status:
                        enum: [Provisioning, Provisioned, Failed, FailedNonRetriable, Removing, Removed]
                        type: string
                    required: [cluster, hash]
                    type: object
                  type: array
                machingClusterStatuses:
                  description: Has an entry while the cluster matches.
                  items:
                    properties:
                      clusterRef:
                        description: |-
                          The object that carries the cluster's labels.
                        properties:
                          apiVersion:
                            type: string
                          fieldPath:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          resourceVersion:
                            type: string
                          uid:
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      managedLabels:
                        description: The keys that this classifier owns.
                        items:
                          type: string
                        type: array
                      unManagedLabels:
                        description: The keys that another classifier owns.
                        items:
                          properties:
                            failureMessage:
                              type: string
                            key:
                              type: string
                          required: [key]
                          type: object
                        type: array
                    required: [clusterRef]
                    type: object
                  type: array
              type: object
          type: object
      served: true
      storage: false
      subresources:
        status: {}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: classifierreports.lib.projectsveltos.io
  spec:
    group: lib.projectsveltos.io
    names:
      kind: ClassifierReport
      listKind: ClassifierReportList
      plural: classifierreports
      singular: classifierreport
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.classifierName
        name: Classifier
        type: string
      - jsonPath: .spec.match
        name: Match
        type: boolean
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1beta1
      schema:
        openAPIV3Schema:
          description: |-
            A Classifier's last verdict on the cluster.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              properties:
                classifierName:
                  type: string
                clusterName:
                  type: string
                clusterNamespace:
                  type: string
                clusterType:
                  type: string
                match:
                  type: boolean
              required: [classifierName, clusterName, clusterNamespace, clusterType, match]
              type: object
            status:
              properties:
                deploymentStatus:
                  enum: [Provisioning, Provisioned, Failed, FailedNonRetriable, Removing, Removed]
                  type: string
                failureMessage:
                  type: string
                hash:
                  format: byte
                  type: string
                managedLabels:
                  description: The keys that this classifier owns.
                  items:
                    type: string
                  type: array
                phase:
                  enum: [WaitingForDelivery, Delivering, Processed]
                  type: string
                unmanagedLabels:
                  description: The keys that another classifier owns.
                  items:
                    properties:
                      failureMessage:
                        type: string
                      key:
                        type: string
                    required: [key]
                    type: object
                  type: array
              type: object
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: lab-cluster
    namespace: '{{ .PORTAL_NAMESPACE }}'
{{- end }}
{{- if $drive }}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: tenant-portal
    namespace: '{{ .PORTAL_DRIVE_NAMESPACE }}'
  rules:
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
{{- end }}
{{- if and $crownlabs $drive $mirror }}
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, watch, create]
{{- end }}
{{- if $drive }}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: tenant-portal
    namespace: '{{ .PORTAL_DRIVE_NAMESPACE }}'
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: tenant-portal
  subjects:
  - kind: ServiceAccount
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
{{- end }}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: tenant-portal
    namespace: portal-probe
  rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [create]
  - apiGroups: ['']
    resources: [persistentvolumeclaims, services]
    verbs: [create]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [create]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [create]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [create]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: tenant-portal
    namespace: portal-probe
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: tenant-portal
  subjects:
  - kind: ServiceAccount
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: tenant-portal
    namespace: default
  rules:
  - apiGroups: ['']
    resources: [events]
    verbs: [get, create]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: tenant-portal
    namespace: default
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: tenant-portal
  subjects:
  - kind: ServiceAccount
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: tenant-portal
    namespace: '{{ .PORTAL_TOKEN_NAMESPACE }}'
  rules:
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ['']
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, list, create, patch, delete]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: tenant-portal
    namespace: '{{ .PORTAL_TOKEN_NAMESPACE }}'
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: tenant-portal
  subjects:
  - kind: ServiceAccount
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
{{- if $classifiers }}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
  rules:
  - apiGroups: [lib.projectsveltos.io]
    resources: [classifierreports]
    verbs: [get, create, patch, delete]
  - apiGroups: [lib.projectsveltos.io]
    resources: [classifierreports/status]
    verbs: [patch]
  - apiGroups: ['']
    resourceNames: [lab-cluster]
    resources: [configmaps]
    verbs: [get, patch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: tenant-portal
  subjects:
  - kind: ServiceAccount
    name: tenant-portal
    namespace: '{{ .PORTAL_NAMESPACE }}'
{{- end }}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: assignments
    namespace: '{{ .PORTAL_TOKEN_NAMESPACE }}'
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: assignments-{{ .PORTAL_TENANT_ROLE }}
    namespace: portal-probe
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: '{{ .PORTAL_TENANT_ROLE }}'
  subjects:
  - kind: ServiceAccount
    name: assignments
    namespace: '{{ .PORTAL_TOKEN_NAMESPACE }}'
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: assignments-tenant-portal-rbac
    namespace: portal-probe
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: tenant-portal-rbac
  subjects:
  - kind: ServiceAccount
    name: assignments
    namespace: '{{ .PORTAL_TOKEN_NAMESPACE }}'
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-namespaces
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
{{- if and $crownlabs $privileged }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !(((object == null ? oldObject : object).metadata.name.matches('^(tenant|sandbox|workspace|team)-') && !((object == null ? oldObject : object).metadata.name in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (oldObject == null || (oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || oldObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace']) || oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager == 'tenant-portal'))) && (request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in ["", "baseline", "privileged", "restricted"] || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))))
{{- end }}
{{- if and $crownlabs (not $privileged) }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !(((object == null ? oldObject : object).metadata.name.matches('^(tenant|sandbox|workspace|team)-') && !((object == null ? oldObject : object).metadata.name in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (oldObject == null || (oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || oldObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace']) || oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager == 'tenant-portal'))) && (request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in {{ include "portal.set" (list "" "baseline" "restricted" .PORTAL_POD_SECURITY) }} || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))))
{{- end }}
{{- if and (not $crownlabs) $privileged }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !(((object == null ? oldObject : object).metadata.name.matches('^(tenant|sandbox|workspace|team)-') && !((object == null ? oldObject : object).metadata.name in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (oldObject == null || (oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || oldObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace']) || oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager == 'tenant-portal'))) && (request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in ["baseline", "privileged", "restricted"] || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))))
{{- end }}
{{- if and (not $crownlabs) (not $privileged) }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !(((object == null ? oldObject : object).metadata.name.matches('^(tenant|sandbox|workspace|team)-') && !((object == null ? oldObject : object).metadata.name in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (oldObject == null || (oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || oldObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace']) || oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager == 'tenant-portal'))) && (request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in {{ include "portal.set" (list "baseline" "restricted" .PORTAL_POD_SECURITY) }} || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))))
{{- end }}
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [namespaces]
        scope: Cluster
    validations:
    - expression: |-
        (object == null ? oldObject : object).metadata.name.matches('^(tenant|sandbox|workspace|team)-') && !((object == null ? oldObject : object).metadata.name in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (oldObject == null || (oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || oldObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace']) || oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager == 'tenant-portal'))
      message: The portal may write only its own namespaces.
      reason: Forbidden
    - expression: |-
{{- if and $crownlabs $privileged }}
        request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in ["", "baseline", "privileged", "restricted"] || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))
{{- end }}
{{- if and $crownlabs (not $privileged) }}
        request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in {{ include "portal.set" (list "" "baseline" "restricted" .PORTAL_POD_SECURITY) }} || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))
{{- end }}
{{- if and (not $crownlabs) $privileged }}
        request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in ["baseline", "privileged", "restricted"] || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))
{{- end }}
{{- if and (not $crownlabs) (not $privileged) }}
        request.operation == 'DELETE' || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in {{ include "portal.set" (list "baseline" "restricted" .PORTAL_POD_SECURITY) }} || (oldObject != null && object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == oldObject.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue(''))
{{- end }}
      message: The portal may not lift Pod Security. If a setting has changed, apply `tenant-portal manifests` again.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-namespaces
  spec:
    policyName: tenant-portal-namespaces
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-contents-labelled
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
{{- if $pools }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !((request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }})) && (request.resource.resource != 'secrets' || request.operation == 'DELETE' || (object.metadata.name == 'mydrive-info' && object.type == 'Opaque')) && (request.resource.resource != 'rolebindings' || request.operation == 'DELETE' || (oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || (object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-pools" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }})))
{{- end }}
{{- if (not $pools) }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !((request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }})) && (request.resource.resource != 'secrets' || request.operation == 'DELETE' || (object.metadata.name == 'mydrive-info' && object.type == 'Opaque')) && (request.resource.resource != 'rolebindings' || request.operation == 'DELETE' || (oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || (object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }})))
{{- end }}
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
{{- if and $crownlabs $drive $mirror }}
        resources: [limitranges, namespaces, persistentvolumeclaims, pods, resourcequotas, secrets, serviceaccounts]
{{- end }}
{{- if and $crownlabs $drive (not $mirror) }}
        resources: [limitranges, namespaces, pods, resourcequotas, secrets, serviceaccounts]
{{- end }}
{{- if and (not $crownlabs) $drive }}
        resources: [limitranges, namespaces, pods, resourcequotas, secrets, serviceaccounts]
{{- end }}
{{- if (not $drive) }}
        resources: [limitranges, namespaces, pods, resourcequotas, serviceaccounts]
{{- end }}
        scope: Namespaced
      - apiGroups: [apps]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
{{- if $apps }}
        resources: [deployments/scale, replicasets/status, statefulsets/status]
{{- end }}
{{- if (not $apps) }}
        resources: [replicasets/status, statefulsets/status]
{{- end }}
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [jobs/status]
        scope: Namespaced
{{- if $capacity }}
      - apiGroups: [containerazure.gcp.upbound.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [nodepools]
        scope: Namespaced
{{- end }}
      - apiGroups: [crownlabs.polito.it]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [tenants, tenants/status, workspaces, workspaces/status]
{{- if $capacity }}
        scope: Namespaced
      - apiGroups: [ecs.aws.upbound.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [clustercapacityproviders]
{{- end }}
        scope: Namespaced
{{- if $classifiers }}
      - apiGroups: [lib.projectsveltos.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [classifiers, classifiers/status]
        scope: Namespaced
{{- end }}
{{- if $pools }}
      - apiGroups: [mps.playfab.com]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [gameserverbuilds, gameserverbuilds/status, gameservers, gameservers/status]
        scope: Namespaced
{{- end }}
      - apiGroups: [networking.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [networkpolicies]
        scope: Namespaced
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [clusterrolebindings, clusterroles, rolebindings]
        scope: Namespaced
    validations:
    - expression: |-
{{- if and $classifiers $crownlabs $drive $mirror }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["jobs", "persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and $classifiers $crownlabs $drive (not $mirror) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and $classifiers (not $crownlabs) $drive }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and $classifiers (not $drive) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and (not $classifiers) $crownlabs $drive $mirror }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["jobs", "persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
{{- if and (not $classifiers) $crownlabs $drive (not $mirror) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
{{- if and (not $classifiers) (not $crownlabs) $drive }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
{{- if and (not $classifiers) (not $drive) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
      message: The portal may write only in its own namespaces.
      reason: Forbidden
    - expression: |-
        request.resource.resource != 'secrets' || request.operation == 'DELETE' || (object.metadata.name == 'mydrive-info' && object.type == 'Opaque')
      message: The portal may write no Secret but that of the personal drive.
      reason: Forbidden
    - expression: |-
{{- if $pools }}
        request.resource.resource != 'rolebindings' || request.operation == 'DELETE' || (oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || (object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-pools" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }})
{{- end }}
{{- if (not $pools) }}
        request.resource.resource != 'rolebindings' || request.operation == 'DELETE' || (oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || (object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }})
{{- end }}
      message: The portal may bind only the roles that it hands out. If a setting has changed, apply `tenant-portal manifests` again.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-contents-labelled
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-contents-labelled
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-contents
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal'
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
{{- if and $crownlabs $drive $mirror }}
        resources: [limitranges, namespaces, persistentvolumeclaims, pods, resourcequotas, secrets, serviceaccounts]
{{- end }}
{{- if and $crownlabs $drive (not $mirror) }}
        resources: [limitranges, namespaces, pods, resourcequotas, secrets, serviceaccounts]
{{- end }}
{{- if and (not $crownlabs) $drive }}
        resources: [limitranges, namespaces, pods, resourcequotas, secrets, serviceaccounts]
{{- end }}
{{- if (not $drive) }}
        resources: [limitranges, namespaces, pods, resourcequotas, serviceaccounts]
{{- end }}
        scope: Namespaced
      - apiGroups: [apps]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
{{- if $apps }}
        resources: [deployments/scale, replicasets/status, statefulsets/status]
{{- end }}
{{- if (not $apps) }}
        resources: [replicasets/status, statefulsets/status]
{{- end }}
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [jobs/status]
        scope: Namespaced
{{- if $capacity }}
      - apiGroups: [containerazure.gcp.upbound.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [nodepools]
        scope: Namespaced
{{- end }}
      - apiGroups: [crownlabs.polito.it]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [tenants, tenants/status, workspaces, workspaces/status]
{{- if $capacity }}
        scope: Namespaced
      - apiGroups: [ecs.aws.upbound.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [clustercapacityproviders]
{{- end }}
        scope: Namespaced
{{- if $classifiers }}
      - apiGroups: [lib.projectsveltos.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [classifiers, classifiers/status]
        scope: Namespaced
{{- end }}
{{- if $pools }}
      - apiGroups: [mps.playfab.com]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [gameserverbuilds, gameserverbuilds/status, gameservers, gameservers/status]
        scope: Namespaced
{{- end }}
      - apiGroups: [networking.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [networkpolicies]
        scope: Namespaced
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [clusterrolebindings, clusterroles, rolebindings]
        scope: Namespaced
    validations:
    - expression: |-
{{- if and $classifiers $crownlabs $drive $mirror }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["jobs", "persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and $classifiers $crownlabs $drive (not $mirror) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and $classifiers (not $crownlabs) $drive }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and $classifiers (not $drive) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"]) || (request.namespace == '{{ .PORTAL_NAMESPACE }}' && request.resource.resource in ["classifierreports", "configmaps"])
{{- end }}
{{- if and (not $classifiers) $crownlabs $drive $mirror }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["jobs", "persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
{{- if and (not $classifiers) $crownlabs $drive (not $mirror) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
{{- if and (not $classifiers) (not $crownlabs) $drive }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == '{{ .PORTAL_DRIVE_NAMESPACE }}' && request.resource.resource in ["persistentvolumeclaims"]) || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
{{- if and (not $classifiers) (not $drive) }}
        (request.namespace.matches('^(tenant|sandbox|workspace|team)-') && !(request.namespace in {{ include "portal.set" (list .PORTAL_NAMESPACE .PORTAL_TOKEN_NAMESPACE) }}) && (namespaceObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || namespaceObject.metadata.?labels[?'crownlabs.polito.it/managed-by'].orValue('') in ['tenant', 'workspace'])) || (request.operation == 'DELETE' && oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal') || (request.namespace == 'portal-probe' && request.resource.resource in ["cronjobs", "deployments", "ingresses", "persistentvolumeclaims", "poddisruptionbudgets", "pods", "services", "statefulsets"]) || (request.namespace == 'default' && request.resource.resource in ["events"]) || (request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' && request.resource.resource in ["configmaps", "serviceaccounts"])
{{- end }}
      message: The portal may write only in its own namespaces.
      reason: Forbidden
    - expression: |-
        request.resource.resource != 'secrets' || request.operation == 'DELETE' || (object.metadata.name == 'mydrive-info' && object.type == 'Opaque')
      message: The portal may write no Secret but that of the personal drive.
      reason: Forbidden
    - expression: |-
{{- if $pools }}
        request.resource.resource != 'rolebindings' || request.operation == 'DELETE' || (oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || (object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-pools" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }})
{{- end }}
{{- if (not $pools) }}
        request.resource.resource != 'rolebindings' || request.operation == 'DELETE' || (oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || (object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {{ include "portal.set" (list "crownlabs-manage-instances" "crownlabs-manage-sharedvolumes" "crownlabs-manage-templates" "crownlabs-manage-tenants" "crownlabs-sandbox" "crownlabs-view-templates" "tenant-portal-inspect" "tenant-portal-rbac" "tenant-portal-read" .PORTAL_MANAGER_ROLE .PORTAL_TENANT_ROLE) }})
{{- end }}
      message: The portal may bind only the roles that it hands out. If a setting has changed, apply `tenant-portal manifests` again.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-contents
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: app.kubernetes.io/managed-by
          operator: NotIn
          values: [tenant-portal]
    policyName: tenant-portal-contents
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-cluster-roles
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
{{- if $crownlabs }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !(((object == null ? oldObject : object).metadata.name.startsWith('crownlabs-manage-tenant-') || (request.resource.resource == 'clusterrolebindings' && ["crownlabs-manage-instances", "crownlabs-manage-tenants"].exists(role, (object == null ? oldObject : object).metadata.name.startsWith(role + '-')))) && (request.operation == 'DELETE' || (request.resource.resource == 'clusterrolebindings' ? ((oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || object.roleRef.name == (object == null ? oldObject : object).metadata.name || object.roleRef.name in ["crownlabs-manage-instances", "crownlabs-manage-tenants"]) : ((oldObject != null && object.?rules.orValue([]) == oldObject.?rules.orValue([])) || object.?rules.orValue([]).all(rule, rule.?resources.orValue([]) == ['tenants'] && size(rule.?resourceNames.orValue([])) == 1)))))
{{- end }}
{{- if (not $crownlabs) }}
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !(((object == null ? oldObject : object).metadata.name.startsWith('crownlabs-manage-tenant-') || (request.resource.resource == 'clusterrolebindings' && ["crownlabs-manage-instances", "crownlabs-manage-tenants"].exists(role, (object == null ? oldObject : object).metadata.name.startsWith(role + '-')))) && (request.operation == 'DELETE' || (request.resource.resource == 'clusterrolebindings' ? ((oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || object.roleRef.name == (object == null ? oldObject : object).metadata.name) : ((oldObject != null && object.?rules.orValue([]) == oldObject.?rules.orValue([])) || object.?rules.orValue([]).all(rule, rule.?resources.orValue([]) == ['tenants'] && size(rule.?resourceNames.orValue([])) == 1)))))
{{- end }}
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [clusterroles, clusterrolebindings]
        scope: Cluster
    validations:
    - expression: |-
        (object == null ? oldObject : object).metadata.name.startsWith('crownlabs-manage-tenant-') || (request.resource.resource == 'clusterrolebindings' && ["crownlabs-manage-instances", "crownlabs-manage-tenants"].exists(role, (object == null ? oldObject : object).metadata.name.startsWith(role + '-')))
      message: The portal may write cluster roles and their bindings only under its own names.
      reason: Forbidden
    - expression: |-
{{- if $crownlabs }}
        request.operation == 'DELETE' || (request.resource.resource == 'clusterrolebindings' ? ((oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || object.roleRef.name == (object == null ? oldObject : object).metadata.name || object.roleRef.name in ["crownlabs-manage-instances", "crownlabs-manage-tenants"]) : ((oldObject != null && object.?rules.orValue([]) == oldObject.?rules.orValue([])) || object.?rules.orValue([]).all(rule, rule.?resources.orValue([]) == ['tenants'] && size(rule.?resourceNames.orValue([])) == 1)))
{{- end }}
{{- if (not $crownlabs) }}
        request.operation == 'DELETE' || (request.resource.resource == 'clusterrolebindings' ? ((oldObject != null && object.?subjects.orValue([]) == oldObject.?subjects.orValue([])) || object.roleRef.name == (object == null ? oldObject : object).metadata.name) : ((oldObject != null && object.?rules.orValue([]) == oldObject.?rules.orValue([])) || object.?rules.orValue([]).all(rule, rule.?resources.orValue([]) == ['tenants'] && size(rule.?resourceNames.orValue([])) == 1)))
{{- end }}
      message: The portal may not grant this in the whole cluster. If a setting has changed, apply `tenant-portal manifests` again.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-cluster-roles
  spec:
    policyName: tenant-portal-cluster-roles
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-pods
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !((request.namespace.startsWith('workspace-') || (request.namespace == 'portal-probe' && request.dryRun)))
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [pods]
        scope: Namespaced
    validations:
    - expression: |-
        request.namespace.startsWith('workspace-') || (request.namespace == 'portal-probe' && request.dryRun)
      message: |-
        The portal may start pods only in a workspace's namespace.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-pods
  spec:
    policyName: tenant-portal-pods
    validationActions: [Deny]
{{- if $apps }}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-scale
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !((object.?spec.?replicas.orValue(0) == 0))
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: [apps]
        apiVersions: ['*']
        operations: [UPDATE]
        resources: [deployments/scale]
        scope: Namespaced
    validations:
    - expression: object.?spec.?replicas.orValue(0) == 0
      message: The portal may scale a Deployment only to zero.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-scale
  spec:
    policyName: tenant-portal-scale
    validationActions: [Deny]
{{- end }}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-service-accounts
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !((request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' || request.namespace.startsWith('team-')))
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [serviceaccounts]
        scope: Namespaced
    validations:
    - expression: |-
        request.namespace == '{{ .PORTAL_TOKEN_NAMESPACE }}' || request.namespace.startsWith('team-')
      message: |-
        The portal may write service accounts only for tokens and in a team's namespace.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-service-accounts
  spec:
    policyName: tenant-portal-service-accounts
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-stopped
  spec:
    failurePolicy: Fail
    matchConstraints:
      namespaceSelector:
        matchLabels:
          tenant-portal/stopped: 'true'
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE]
        resources: [pods]
        scope: Namespaced
    validations:
    - expression: |-
        !request.userInfo.username.startsWith('system:') || request.userInfo.username.startsWith('system:serviceaccount:{{ .PORTAL_TOKEN_NAMESPACE }}:')
      message: Workloads are stopped in this namespace.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-stopped
  spec:
    policyName: tenant-portal-stopped
    validationActions: [Deny]
{{- if and $crownlabs $drive $mirror }}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-drive-mirrors
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !((request.namespace in {{ include "portal.set" (list "portal-probe" .PORTAL_DRIVE_NAMESPACE) }} || (oldObject != null ? object.spec == oldObject.spec : request.namespace.startsWith('tenant-') && object.metadata.name.endsWith('-mirror') && object.spec.?storageClassName.orValue('') == '{{ .PORTAL_DRIVE_MIRROR_CLASS }}' && !has(object.spec.volumeName) && !has(object.spec.selector) && !object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].hasValue())) && (request.namespace in {{ include "portal.set" (list "portal-probe" .PORTAL_DRIVE_NAMESPACE) }} || oldObject != null || dyn(object.spec).?dataSourceRef[?'namespace'].orValue('') == '{{ .PORTAL_DRIVE_NAMESPACE }}'))
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [persistentvolumeclaims]
        scope: Namespaced
    validations:
    - expression: |-
        request.namespace in {{ include "portal.set" (list "portal-probe" .PORTAL_DRIVE_NAMESPACE) }} || (oldObject != null ? object.spec == oldObject.spec : request.namespace.startsWith('tenant-') && object.metadata.name.endsWith('-mirror') && object.spec.?storageClassName.orValue('') == '{{ .PORTAL_DRIVE_MIRROR_CLASS }}' && !has(object.spec.volumeName) && !has(object.spec.selector) && !object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].hasValue())
      message: |-
        The portal may make no claim here but a drive's mirror, and change none. If a setting has changed, apply `tenant-portal manifests` again.
      reason: Forbidden
    - expression: |-
        request.namespace in {{ include "portal.set" (list "portal-probe" .PORTAL_DRIVE_NAMESPACE) }} || oldObject != null || dyn(object.spec).?dataSourceRef[?'namespace'].orValue('') == '{{ .PORTAL_DRIVE_NAMESPACE }}'
      message: A mirror must name a drive. The API server needs the feature gate CrossNamespaceVolumeDataSource for that.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-drive-mirrors
  spec:
    policyName: tenant-portal-drive-mirrors
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-drive-jobs
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' && !((request.namespace != '{{ .PORTAL_DRIVE_NAMESPACE }}' || (dyn(object.spec.template.spec).all(field, field in ["automountServiceAccountToken", "containers", "dnsPolicy", "restartPolicy", "schedulerName", "securityContext", "terminationGracePeriodSeconds", "volumes"]) && !dyn(object.spec.template.spec).automountServiceAccountToken && !object.spec.template.?metadata.?annotations.hasValue() && dyn(object.spec.template.spec).volumes.all(one, has(one.persistentVolumeClaim)) && dyn(object.spec.template.spec).containers.all(one, one.all(field, field in ["command", "image", "imagePullPolicy", "name", "resources", "securityContext", "terminationMessagePath", "terminationMessagePolicy", "volumeMounts"]) && one.image == 'busybox' && one.command == ["chown", "-R", "1010:1010", "/media/mydrive"] && one.volumeMounts.all(mount, mount.mountPath == '/media/mydrive') && one.terminationMessagePath == '/dev/termination-log' && !one.securityContext.allowPrivilegeEscalation && one.securityContext.capabilities.add == ["CHOWN", "DAC_OVERRIDE", "FOWNER"]))))
      name: the-portal
    matchConstraints:
      resourceRules:
      - apiGroups: [batch]
        apiVersions: ['*']
        operations: [CREATE]
        resources: [jobs]
        scope: Namespaced
    validations:
    - expression: |-
        request.namespace != '{{ .PORTAL_DRIVE_NAMESPACE }}' || (dyn(object.spec.template.spec).all(field, field in ["automountServiceAccountToken", "containers", "dnsPolicy", "restartPolicy", "schedulerName", "securityContext", "terminationGracePeriodSeconds", "volumes"]) && !dyn(object.spec.template.spec).automountServiceAccountToken && !object.spec.template.?metadata.?annotations.hasValue() && dyn(object.spec.template.spec).volumes.all(one, has(one.persistentVolumeClaim)) && dyn(object.spec.template.spec).containers.all(one, one.all(field, field in ["command", "image", "imagePullPolicy", "name", "resources", "securityContext", "terminationMessagePath", "terminationMessagePolicy", "volumeMounts"]) && one.image == 'busybox' && one.command == ["chown", "-R", "1010:1010", "/media/mydrive"] && one.volumeMounts.all(mount, mount.mountPath == '/media/mydrive') && one.terminationMessagePath == '/dev/termination-log' && !one.securityContext.allowPrivilegeEscalation && one.securityContext.capabilities.add == ["CHOWN", "DAC_OVERRIDE", "FOWNER"]))
      message: |-
        The portal may start no Job here but the one that sets a drive's owner.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-drive-jobs
  spec:
    policyName: tenant-portal-drive-jobs
    validationActions: [Deny]
{{- end }}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-probe
  spec:
    failurePolicy: Fail
    matchConstraints:
      namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: portal-probe
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE]
        resources: [pods, persistentvolumeclaims, services]
        scope: Namespaced
      - apiGroups: [apps]
        apiVersions: ['*']
        operations: [CREATE]
        resources: ['*']
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: ['*']
        operations: [CREATE]
        resources: ['*']
        scope: Namespaced
      - apiGroups: [policy]
        apiVersions: ['*']
        operations: [CREATE]
        resources: ['*']
        scope: Namespaced
      - apiGroups: [networking.k8s.io]
        apiVersions: ['*']
        operations: [CREATE]
        resources: [ingresses]
        scope: Namespaced
    validations:
    - expression: request.dryRun
      message: This namespace is for dry runs only.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-probe
  spec:
    policyName: tenant-portal-probe
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-external-ips
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [services]
        scope: Namespaced
    validations:
    - expression: object.spec.?externalIPs.orValue([]).all(address, oldObject != null && address in oldObject.spec.?externalIPs.orValue([]))
      message: 'A Service here may not set externalIPs: it would take over that address for the whole cluster.'
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-external-ips
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-external-ips
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-external-ips-probe
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: portal-probe
    policyName: tenant-portal-external-ips
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-guard-pods
  spec:
    failurePolicy: Fail
{{- if $exemptUsers }}
    matchConditions:
    - expression: |-
        !({{ include "portal.exempt" (list . "users" "request.userInfo.username" "") }})
      name: not-exempt
{{- end }}
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers, pods/resize]
    validations:
    - expression: size(variables.resources) == 0
      message: 'The quota of this namespace has no .... Remove it from `resources`, or ask your teacher for a course that grants it. (rule: resources)'
      messageExpression: |-
        "The quota of this namespace has no " + variables.resources.join(', ') + ". Remove it from `resources`, or ask your teacher for a course that grants it." + " (rule: resources)"
      reason: Forbidden
    - expression: size(variables.gpu_hours) == 0
      message: 'Your GPU hours for this week are used up, so there is no ... until .... Remove it from `resources`, or ask your teacher for more hours. (rule: gpu-hours)'
      messageExpression: |-
        "Your GPU hours for this week are used up, so there is no " + variables.gpu_hours.join(', ') + " until " + variables.granted[?'tenant-portal/no-hours-until'].orValue('') + ". Remove it from `resources`, or ask your teacher for more hours." + " (rule: gpu-hours)"
      reason: Forbidden
    - expression: size(variables.resource_claims) == 0
      message: 'The resource claim ... is not offered, since no quota counts it. Ask for the device under `resources`. (rule: resource-claims)'
      messageExpression: |-
        "The resource claim " + variables.resource_claims.join(', ') + " is not offered, since no quota counts it. Ask for the device under `resources`." + " (rule: resource-claims)"
      reason: Forbidden
    - expression: size(variables.priority_classes) == 0
      message: |-
        The priority class ... is not offered: it could push out other people's pods. Remove `priorityClassName`. (rule: priority-classes)
      messageExpression: |-
        "The priority class " + variables.priority_classes.join(', ') + " is not offered: it could push out other people's pods. Remove `priorityClassName`." + " (rule: priority-classes)"
      reason: Forbidden
    - expression: size(variables.nodes) == 0
      message: 'A pod may not place itself on the node ..., past the scheduler. Use `nodeSelector` in place of `nodeName`. (rule: nodes)'
      messageExpression: |-
        "A pod may not place itself on the node " + variables.nodes.join(', ') + ", past the scheduler. Use `nodeSelector` in place of `nodeName`." + " (rule: nodes)"
      reason: Forbidden
    - expression: size(variables.tolerations) == 0
      message: 'Tolerating ... is not granted here: such nodes are kept for others. Remove the toleration, or ask your teacher for a course that grants it. (rule: tolerations)'
      messageExpression: |-
        "Tolerating " + variables.tolerations.join(', ') + " is not granted here: such nodes are kept for others. Remove the toleration, or ask your teacher for a course that grants it." + " (rule: tolerations)"
      reason: Forbidden
    - expression: size(variables.affinity_namespaces) == 0
      message: 'Pod affinity may not look into other namespaces (...), since it could keep their pods off a node. Remove `namespaces` and `namespaceSelector`. (rule: affinity-namespaces)'
      messageExpression: |-
        "Pod affinity may not look into other namespaces (" + variables.affinity_namespaces.join(', ') + "), since it could keep their pods off a node. Remove `namespaces` and `namespaceSelector`." + " (rule: affinity-namespaces)"
      reason: Forbidden
    - expression: size(variables.schedulers) == 0
      message: 'The scheduler ... is not offered, since it may follow other rules. Remove `schedulerName`. (rule: schedulers)'
      messageExpression: |-
        "The scheduler " + variables.schedulers.join(', ') + " is not offered, since it may follow other rules. Remove `schedulerName`." + " (rule: schedulers)"
      reason: Forbidden
    - expression: size(variables.runtime_classes) == 0
      message: 'The runtime class ... is not offered: it could open devices or nodes. Remove `runtimeClassName`. (rule: runtime-classes)'
      messageExpression: |-
        "The runtime class " + variables.runtime_classes.join(', ') + " is not offered: it could open devices or nodes. Remove `runtimeClassName`." + " (rule: runtime-classes)"
      reason: Forbidden
    - expression: size(variables.volume_types) == 0
      message: 'A volume of type ... is not offered: it reaches storage outside this namespace. Use a PersistentVolumeClaim or `emptyDir`. (rule: volume-types)'
      messageExpression: |-
        "A volume of type " + variables.volume_types.join(', ') + " is not offered: it reaches storage outside this namespace. Use a PersistentVolumeClaim or `emptyDir`." + " (rule: volume-types)"
      reason: Forbidden
    - expression: size(variables.csi_drivers) == 0
      message: |-
        An inline volume of the driver ... could name anyone's data. Use a PersistentVolumeClaim. (rule: csi-drivers)
      messageExpression: |-
        "An inline volume of the driver " + variables.csi_drivers.join(', ') + " could name anyone's data. Use a PersistentVolumeClaim." + " (rule: csi-drivers)"
      reason: Forbidden
    - expression: size(variables.nfs) == 0
      message: 'The NFS share ... is not your drive. Give exactly the server and path of the Secret `mydrive-info`, with `subPath` for a folder, or use a PersistentVolumeClaim. (rule: nfs)'
      messageExpression: |-
        "The NFS share " + variables.nfs.join(', ') + " is not your drive. Give exactly the server and path of the Secret `mydrive-info`, with `subPath` for a folder, or use a PersistentVolumeClaim." + " (rule: nfs)"
      reason: Forbidden
    - expression: size(variables.pod_labels) == 0
      message: |-
        The label ... marks the portal's own lab servers. Remove it. (rule: pod-labels)
      messageExpression: |-
        "The label " + variables.pod_labels.join(', ') + " marks the portal's own lab servers. Remove it." + " (rule: pod-labels)"
      reason: Forbidden
    - expression: size(variables.pod_annotations) == 0
      message: 'The annotation ... could reach beyond this namespace. Remove it, or ask an admin to allow it. (rule: pod-annotations)'
      messageExpression: |-
        "The annotation " + variables.pod_annotations.join(', ') + " could reach beyond this namespace. Remove it, or ask an admin to allow it." + " (rule: pod-annotations)"
      reason: Forbidden
    variables:
    - expression: dyn(dyn(object))
      name: item
    - expression: dyn(dyn(oldObject))
      name: old
    - expression: |-
        request.namespace == 'portal-probe' ? dyn(object.metadata.?annotations.orValue({})) : dyn(namespaceObject.metadata.?annotations.orValue({}))
      name: granted
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-namespace'].orValue('') : request.namespace)
      name: home
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-writer'].orValue('') : (request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' ? 'portal' : (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) ? 'platform' : 'person'))
      name: writer
    - expression: |-
        variables.writer == 'platform' && !variables.home.matches('^(sandbox|team)-')
      name: crownlabs
    - expression: |-
{{- if $crownlabs }}
        ((variables.item.spec.?containers.orValue([]) + variables.item.spec.?initContainers.orValue([]) + variables.item.spec.?ephemeralContainers.orValue([]) + [variables.item.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ['cpu', 'memory', 'ephemeral-storage'] || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x) || (variables.crownlabs && x.startsWith('devices.kubevirt.io/'))){{ include "portal.exempt" (list . "resources" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?containers.orValue([]) + variables.old.spec.?initContainers.orValue([]) + variables.old.spec.?ephemeralContainers.orValue([]) + [variables.old.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ((variables.item.spec.?containers.orValue([]) + variables.item.spec.?initContainers.orValue([]) + variables.item.spec.?ephemeralContainers.orValue([]) + [variables.item.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ['cpu', 'memory', 'ephemeral-storage'] || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "resources" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?containers.orValue([]) + variables.old.spec.?initContainers.orValue([]) + variables.old.spec.?ephemeralContainers.orValue([]) + [variables.old.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: resources
    - expression: |-
        (variables.granted[?'tenant-portal/no-hours-for'].orValue('') == '' ? [] : (variables.item.spec.?containers.orValue([]) + variables.item.spec.?initContainers.orValue([]) + variables.item.spec.?ephemeralContainers.orValue([]) + [variables.item.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((!variables.granted[?'tenant-portal/no-hours-for'].orValue('').split(',').exists(one, one == '*' || one == x) || (request.resource.resource != 'pods' && variables.home.startsWith('team-'))){{ include "portal.exempt" (list . "gpu-hours" "x" " || ") }} || (oldObject != null && x in (variables.granted[?'tenant-portal/no-hours-for'].orValue('') == '' ? [] : (variables.old.spec.?containers.orValue([]) + variables.old.spec.?initContainers.orValue([]) + variables.old.spec.?ephemeralContainers.orValue([]) + [variables.old.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
      name: gpu_hours
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?resourceClaims.orValue([]).map(claim, claim.name)).filter(x, !((false){{ include "portal.exempt" (list . "resource-claims" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?resourceClaims.orValue([]).map(claim, claim.name))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?resourceClaims.orValue([]).map(claim, claim.name)).filter(x, !((false){{ include "portal.exempt" (list . "resource-claims" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?resourceClaims.orValue([]).map(claim, claim.name))))).map(x, string(x))
{{- end }}
      name: resource_claims
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?priorityClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "priority-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?priorityClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?priorityClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "priority-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?priorityClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: priority_classes
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?nodeName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "nodes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?nodeName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?nodeName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "nodes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?nodeName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: nodes
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint'))).filter(x, !((variables.granted[?'tenant-portal/tolerations'].orValue('').split(',').exists(one, one == '*' || one == x) || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "tolerations" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint')))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint'))).filter(x, !((variables.granted[?'tenant-portal/tolerations'].orValue('').split(',').exists(one, one == '*' || one == x) || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "tolerations" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint')))))).map(x, string(x))
{{- end }}
      name: tolerations
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ((variables.item.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.item.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x == variables.home){{ include "portal.exempt" (list . "affinity-namespaces" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.old.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ((variables.item.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.item.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x == variables.home){{ include "portal.exempt" (list . "affinity-namespaces" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.old.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: affinity_namespaces
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?schedulerName.orValue('')].filter(text, text != '')).filter(x, !((x == 'default-scheduler'){{ include "portal.exempt" (list . "schedulers" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?schedulerName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?schedulerName.orValue('')].filter(text, text != '')).filter(x, !((x == 'default-scheduler'){{ include "portal.exempt" (list . "schedulers" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?schedulerName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: schedulers
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?runtimeClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "runtime-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?runtimeClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?runtimeClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "runtime-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?runtimeClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: runtime_classes
    - expression: |-
{{- if and $crownlabs $privileged }}
        variables.crownlabs ? [] : ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi", "hostPath"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if and $crownlabs (not $privileged) }}
        variables.crownlabs ? [] : ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if and (not $crownlabs) $privileged }}
        ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi", "hostPath"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if and (not $crownlabs) (not $privileged) }}
        ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: volume_types
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver)).filter(x, !((false){{ include "portal.exempt" (list . "csi-drivers" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver)).filter(x, !((false){{ include "portal.exempt" (list . "csi-drivers" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver))))).map(x, string(x))
{{- end }}
      name: csi_drivers
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path)).filter(x, !((x == variables.granted[?'drive.tenant-portal/address'].orValue('')){{ include "portal.exempt" (list . "nfs" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path)).filter(x, !((x == variables.granted[?'drive.tenant-portal/address'].orValue('')){{ include "portal.exempt" (list . "nfs" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path))))).map(x, string(x))
{{- end }}
      name: nfs
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool')).filter(x, !((variables.writer == 'portal'){{ include "portal.exempt" (list . "pod-labels" "x" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool'))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool')).filter(x, !((variables.writer == 'portal'){{ include "portal.exempt" (list . "pod-labels" "x" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool'))))).map(x, string(x))
{{- end }}
      name: pod_labels
    - expression: |-
{{- if $crownlabs }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !((!(size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:([^/=]*\\.)?(cni\\.cncf\\.io|multus-cni\\.io|projectcalico\\.org|cilium\\.io|antrea\\.io|ovn\\.org)/)|^(?:([^/=]*\\.)?(ovn\\.kubernetes\\.io|spidernet\\.io|vpc\\.amazonaws\\.com|networking\\.gke\\.io|cdi\\.k8s\\.io)/)|^(?:io\\.(cilium|katacontainers|kubernetes\\.cri-o)[./])")){{ include "portal.exempt" (list . "pod-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
{{- if (not $crownlabs) }}
        (oldObject != null && variables.writer == 'platform') ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !((!(size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:([^/=]*\\.)?(cni\\.cncf\\.io|multus-cni\\.io|projectcalico\\.org|cilium\\.io|antrea\\.io|ovn\\.org)/)|^(?:([^/=]*\\.)?(ovn\\.kubernetes\\.io|spidernet\\.io|vpc\\.amazonaws\\.com|networking\\.gke\\.io|cdi\\.k8s\\.io)/)|^(?:io\\.(cilium|katacontainers|kubernetes\\.cri-o)[./])")){{ include "portal.exempt" (list . "pod-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
      name: pod_annotations
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-pods
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          tenant-portal/admission: enforce
    policyName: tenant-portal-guard-pods
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-pods-warn
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: NotIn
          values: [enforce]
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-guard-pods
    validationActions: [Warn, Audit]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-guard-workloads
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
{{- if $exemptUsers }}
        !((request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')){{ include "portal.exempt" (list . "users" "request.userInfo.username" " || ") }})
{{- end }}
{{- if (not $exemptUsers) }}
        !((request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')))
{{- end }}
      name: not-exempt
    matchConstraints:
      resourceRules:
      - apiGroups: [apps]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [deployments, replicasets, statefulsets]
      - apiGroups: [batch]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [jobs, cronjobs]
    validations:
    - expression: size(variables.resources) == 0
      message: 'The quota of this namespace has no .... Remove it from `resources`, or ask your teacher for a course that grants it. (rule: resources)'
      messageExpression: |-
        "The quota of this namespace has no " + variables.resources.join(', ') + ". Remove it from `resources`, or ask your teacher for a course that grants it." + " (rule: resources)"
      reason: Forbidden
    - expression: size(variables.gpu_hours) == 0
      message: 'Your GPU hours for this week are used up, so there is no ... until .... Remove it from `resources`, or ask your teacher for more hours. (rule: gpu-hours)'
      messageExpression: |-
        "Your GPU hours for this week are used up, so there is no " + variables.gpu_hours.join(', ') + " until " + variables.granted[?'tenant-portal/no-hours-until'].orValue('') + ". Remove it from `resources`, or ask your teacher for more hours." + " (rule: gpu-hours)"
      reason: Forbidden
    - expression: size(variables.resource_claims) == 0
      message: 'The resource claim ... is not offered, since no quota counts it. Ask for the device under `resources`. (rule: resource-claims)'
      messageExpression: |-
        "The resource claim " + variables.resource_claims.join(', ') + " is not offered, since no quota counts it. Ask for the device under `resources`." + " (rule: resource-claims)"
      reason: Forbidden
    - expression: size(variables.priority_classes) == 0
      message: |-
        The priority class ... is not offered: it could push out other people's pods. Remove `priorityClassName`. (rule: priority-classes)
      messageExpression: |-
        "The priority class " + variables.priority_classes.join(', ') + " is not offered: it could push out other people's pods. Remove `priorityClassName`." + " (rule: priority-classes)"
      reason: Forbidden
    - expression: size(variables.nodes) == 0
      message: 'A pod may not place itself on the node ..., past the scheduler. Use `nodeSelector` in place of `nodeName`. (rule: nodes)'
      messageExpression: |-
        "A pod may not place itself on the node " + variables.nodes.join(', ') + ", past the scheduler. Use `nodeSelector` in place of `nodeName`." + " (rule: nodes)"
      reason: Forbidden
    - expression: size(variables.tolerations) == 0
      message: 'Tolerating ... is not granted here: such nodes are kept for others. Remove the toleration, or ask your teacher for a course that grants it. (rule: tolerations)'
      messageExpression: |-
        "Tolerating " + variables.tolerations.join(', ') + " is not granted here: such nodes are kept for others. Remove the toleration, or ask your teacher for a course that grants it." + " (rule: tolerations)"
      reason: Forbidden
    - expression: size(variables.affinity_namespaces) == 0
      message: 'Pod affinity may not look into other namespaces (...), since it could keep their pods off a node. Remove `namespaces` and `namespaceSelector`. (rule: affinity-namespaces)'
      messageExpression: |-
        "Pod affinity may not look into other namespaces (" + variables.affinity_namespaces.join(', ') + "), since it could keep their pods off a node. Remove `namespaces` and `namespaceSelector`." + " (rule: affinity-namespaces)"
      reason: Forbidden
    - expression: size(variables.schedulers) == 0
      message: 'The scheduler ... is not offered, since it may follow other rules. Remove `schedulerName`. (rule: schedulers)'
      messageExpression: |-
        "The scheduler " + variables.schedulers.join(', ') + " is not offered, since it may follow other rules. Remove `schedulerName`." + " (rule: schedulers)"
      reason: Forbidden
    - expression: size(variables.runtime_classes) == 0
      message: 'The runtime class ... is not offered: it could open devices or nodes. Remove `runtimeClassName`. (rule: runtime-classes)'
      messageExpression: |-
        "The runtime class " + variables.runtime_classes.join(', ') + " is not offered: it could open devices or nodes. Remove `runtimeClassName`." + " (rule: runtime-classes)"
      reason: Forbidden
    - expression: size(variables.volume_types) == 0
      message: 'A volume of type ... is not offered: it reaches storage outside this namespace. Use a PersistentVolumeClaim or `emptyDir`. (rule: volume-types)'
      messageExpression: |-
        "A volume of type " + variables.volume_types.join(', ') + " is not offered: it reaches storage outside this namespace. Use a PersistentVolumeClaim or `emptyDir`." + " (rule: volume-types)"
      reason: Forbidden
    - expression: size(variables.csi_drivers) == 0
      message: |-
        An inline volume of the driver ... could name anyone's data. Use a PersistentVolumeClaim. (rule: csi-drivers)
      messageExpression: |-
        "An inline volume of the driver " + variables.csi_drivers.join(', ') + " could name anyone's data. Use a PersistentVolumeClaim." + " (rule: csi-drivers)"
      reason: Forbidden
    - expression: size(variables.nfs) == 0
      message: 'The NFS share ... is not your drive. Give exactly the server and path of the Secret `mydrive-info`, with `subPath` for a folder, or use a PersistentVolumeClaim. (rule: nfs)'
      messageExpression: |-
        "The NFS share " + variables.nfs.join(', ') + " is not your drive. Give exactly the server and path of the Secret `mydrive-info`, with `subPath` for a folder, or use a PersistentVolumeClaim." + " (rule: nfs)"
      reason: Forbidden
    - expression: size(variables.pod_labels) == 0
      message: |-
        The label ... marks the portal's own lab servers. Remove it. (rule: pod-labels)
      messageExpression: |-
        "The label " + variables.pod_labels.join(', ') + " marks the portal's own lab servers. Remove it." + " (rule: pod-labels)"
      reason: Forbidden
    - expression: size(variables.pod_annotations) == 0
      message: 'The annotation ... could reach beyond this namespace. Remove it, or ask an admin to allow it. (rule: pod-annotations)'
      messageExpression: |-
        "The annotation " + variables.pod_annotations.join(', ') + " could reach beyond this namespace. Remove it, or ask an admin to allow it." + " (rule: pod-annotations)"
      reason: Forbidden
    variables:
    - expression: 'dyn(has(dyn(object).spec.jobTemplate) ? dyn(object).spec.jobTemplate.spec.template : dyn(object).spec.template)'
      name: item
    - expression: 'dyn(has(dyn(oldObject).spec.jobTemplate) ? dyn(oldObject).spec.jobTemplate.spec.template : dyn(oldObject).spec.template)'
      name: old
    - expression: |-
        request.namespace == 'portal-probe' ? dyn(object.metadata.?annotations.orValue({})) : dyn(namespaceObject.metadata.?annotations.orValue({}))
      name: granted
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-namespace'].orValue('') : request.namespace)
      name: home
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-writer'].orValue('') : (request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' ? 'portal' : (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) ? 'platform' : 'person'))
      name: writer
    - expression: |-
        variables.writer == 'platform' && !variables.home.matches('^(sandbox|team)-')
      name: crownlabs
    - expression: |-
{{- if $crownlabs }}
        ((variables.item.spec.?containers.orValue([]) + variables.item.spec.?initContainers.orValue([]) + variables.item.spec.?ephemeralContainers.orValue([]) + [variables.item.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ['cpu', 'memory', 'ephemeral-storage'] || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x) || (variables.crownlabs && x.startsWith('devices.kubevirt.io/'))){{ include "portal.exempt" (list . "resources" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?containers.orValue([]) + variables.old.spec.?initContainers.orValue([]) + variables.old.spec.?ephemeralContainers.orValue([]) + [variables.old.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ((variables.item.spec.?containers.orValue([]) + variables.item.spec.?initContainers.orValue([]) + variables.item.spec.?ephemeralContainers.orValue([]) + [variables.item.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ['cpu', 'memory', 'ephemeral-storage'] || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "resources" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?containers.orValue([]) + variables.old.spec.?initContainers.orValue([]) + variables.old.spec.?ephemeralContainers.orValue([]) + [variables.old.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: resources
    - expression: |-
        (variables.granted[?'tenant-portal/no-hours-for'].orValue('') == '' ? [] : (variables.item.spec.?containers.orValue([]) + variables.item.spec.?initContainers.orValue([]) + variables.item.spec.?ephemeralContainers.orValue([]) + [variables.item.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((!variables.granted[?'tenant-portal/no-hours-for'].orValue('').split(',').exists(one, one == '*' || one == x) || (request.resource.resource != 'pods' && variables.home.startsWith('team-'))){{ include "portal.exempt" (list . "gpu-hours" "x" " || ") }} || (oldObject != null && x in (variables.granted[?'tenant-portal/no-hours-for'].orValue('') == '' ? [] : (variables.old.spec.?containers.orValue([]) + variables.old.spec.?initContainers.orValue([]) + variables.old.spec.?ephemeralContainers.orValue([]) + [variables.old.spec]).map(item, (item.?resources.?limits.orValue({}).filter(name, item.?resources.?limits.orValue({})[name] != '0') + item.?resources.?requests.orValue({}).filter(name, item.?resources.?requests.orValue({})[name] != '0' && !(name in item.?resources.?limits.orValue({}) && item.?resources.?limits.orValue({})[name] != '0'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
      name: gpu_hours
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?resourceClaims.orValue([]).map(claim, claim.name)).filter(x, !((false){{ include "portal.exempt" (list . "resource-claims" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?resourceClaims.orValue([]).map(claim, claim.name))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?resourceClaims.orValue([]).map(claim, claim.name)).filter(x, !((false){{ include "portal.exempt" (list . "resource-claims" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?resourceClaims.orValue([]).map(claim, claim.name))))).map(x, string(x))
{{- end }}
      name: resource_claims
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?priorityClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "priority-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?priorityClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?priorityClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "priority-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?priorityClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: priority_classes
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?nodeName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "nodes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?nodeName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?nodeName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "nodes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?nodeName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: nodes
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint'))).filter(x, !((variables.granted[?'tenant-portal/tolerations'].orValue('').split(',').exists(one, one == '*' || one == x) || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "tolerations" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint')))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint'))).filter(x, !((variables.granted[?'tenant-portal/tolerations'].orValue('').split(',').exists(one, one == '*' || one == x) || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "tolerations" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?tolerations.orValue([]).filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in ["node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute", "node.kubernetes.io/memory-pressure:NoSchedule"])).map(one, one.?key.orValue('every taint')))))).map(x, string(x))
{{- end }}
      name: tolerations
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ((variables.item.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.item.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x == variables.home){{ include "portal.exempt" (list . "affinity-namespaces" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.old.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ((variables.item.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.item.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.item.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x == variables.home){{ include "portal.exempt" (list . "affinity-namespaces" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm) + variables.old.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) + variables.old.spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(one, one.podAffinityTerm)).map(item, (item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: affinity_namespaces
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?schedulerName.orValue('')].filter(text, text != '')).filter(x, !((x == 'default-scheduler'){{ include "portal.exempt" (list . "schedulers" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?schedulerName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?schedulerName.orValue('')].filter(text, text != '')).filter(x, !((x == 'default-scheduler'){{ include "portal.exempt" (list . "schedulers" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?schedulerName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: schedulers
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?runtimeClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "runtime-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?runtimeClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?runtimeClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "runtime-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?runtimeClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: runtime_classes
    - expression: |-
{{- if and $crownlabs $privileged }}
        variables.crownlabs ? [] : ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi", "hostPath"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if and $crownlabs (not $privileged) }}
        variables.crownlabs ? [] : ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if and (not $crownlabs) $privileged }}
        ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi", "hostPath"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if and (not $crownlabs) (not $privileged) }}
        ((variables.item.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((x in ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image", "nfs", "csi"]){{ include "portal.exempt" (list . "volume-types" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?volumes.orValue([])).map(item, (dyn(item).filter(key, key != 'name')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: volume_types
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver)).filter(x, !((false){{ include "portal.exempt" (list . "csi-drivers" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver)).filter(x, !((false){{ include "portal.exempt" (list . "csi-drivers" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.csi)).map(one, one.csi.driver))))).map(x, string(x))
{{- end }}
      name: csi_drivers
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path)).filter(x, !((x == variables.granted[?'drive.tenant-portal/address'].orValue('')){{ include "portal.exempt" (list . "nfs" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path)).filter(x, !((x == variables.granted[?'drive.tenant-portal/address'].orValue('')){{ include "portal.exempt" (list . "nfs" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?volumes.orValue([]).filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path))))).map(x, string(x))
{{- end }}
      name: nfs
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool')).filter(x, !((variables.writer == 'portal'){{ include "portal.exempt" (list . "pod-labels" "x" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool'))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool')).filter(x, !((variables.writer == 'portal'){{ include "portal.exempt" (list . "pod-labels" "x" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?labels.orValue({}).filter(key, key == 'tenant-portal/pool'))))).map(x, string(x))
{{- end }}
      name: pod_labels
    - expression: |-
{{- if $crownlabs }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !((!(size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:([^/=]*\\.)?(cni\\.cncf\\.io|multus-cni\\.io|projectcalico\\.org|cilium\\.io|antrea\\.io|ovn\\.org)/)|^(?:([^/=]*\\.)?(ovn\\.kubernetes\\.io|spidernet\\.io|vpc\\.amazonaws\\.com|networking\\.gke\\.io|cdi\\.k8s\\.io)/)|^(?:io\\.(cilium|katacontainers|kubernetes\\.cri-o)[./])")){{ include "portal.exempt" (list . "pod-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
{{- if (not $crownlabs) }}
        (oldObject != null && variables.writer == 'platform') ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !((!(size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:([^/=]*\\.)?(cni\\.cncf\\.io|multus-cni\\.io|projectcalico\\.org|cilium\\.io|antrea\\.io|ovn\\.org)/)|^(?:([^/=]*\\.)?(ovn\\.kubernetes\\.io|spidernet\\.io|vpc\\.amazonaws\\.com|networking\\.gke\\.io|cdi\\.k8s\\.io)/)|^(?:io\\.(cilium|katacontainers|kubernetes\\.cri-o)[./])")){{ include "portal.exempt" (list . "pod-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
      name: pod_annotations
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-workloads
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          tenant-portal/admission: enforce
    policyName: tenant-portal-guard-workloads
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-workloads-warn
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: NotIn
          values: [enforce]
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-guard-workloads
    validationActions: [Warn, Audit]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-guard-claims
  spec:
    failurePolicy: Fail
{{- if $exemptUsers }}
    matchConditions:
    - expression: |-
        !({{ include "portal.exempt" (list . "users" "request.userInfo.username" "") }})
      name: not-exempt
{{- end }}
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [persistentvolumeclaims]
    validations:
    - expression: size(variables.volumes) == 0
      message: |-
        A claim may not pick the volume ..., which could hold someone else's data. Remove `volumeName`. (rule: volumes)
      messageExpression: |-
        "A claim may not pick the volume " + variables.volumes.join(', ') + ", which could hold someone else's data. Remove `volumeName`." + " (rule: volumes)"
      reason: Forbidden
    - expression: size(variables.claim_fields) == 0
      message: |-
        A claim's ... could pick a volume with someone else's data. Remove it, and a new volume is made. (rule: claim-fields)
      messageExpression: |-
        "A claim's " + variables.claim_fields.join(', ') + " could pick a volume with someone else's data. Remove it, and a new volume is made." + " (rule: claim-fields)"
      reason: Forbidden
    - expression: size(variables.data_sources) == 0
      message: |-
        The data source ... could copy someone else's data. Use a claim or a snapshot of this namespace. (rule: data-sources)
      messageExpression: |-
        "The data source " + variables.data_sources.join(', ') + " could copy someone else's data. Use a claim or a snapshot of this namespace." + " (rule: data-sources)"
      reason: Forbidden
    - expression: size(variables.storage_classes) == 0
      message: 'The storage class ... is not granted here. Set `storageClassName` to one that the annotation `tenant-portal/storage-classes` of this namespace lists, or ask your teacher for a course that grants it. (rule: storage-classes)'
      messageExpression: |-
        "The storage class " + variables.storage_classes.join(', ') + " is not granted here. Set `storageClassName` to one that the annotation `tenant-portal/storage-classes` of this namespace lists, or ask your teacher for a course that grants it." + " (rule: storage-classes)"
      reason: Forbidden
    - expression: size(variables.attributes_classes) == 0
      message: 'The attributes class ... is not offered, since no quota counts it. Remove `volumeAttributesClassName`. (rule: attributes-classes)'
      messageExpression: |-
        "The attributes class " + variables.attributes_classes.join(', ') + " is not offered, since no quota counts it. Remove `volumeAttributesClassName`." + " (rule: attributes-classes)"
      reason: Forbidden
    - expression: size(variables.claim_annotations) == 0
      message: 'The annotation ... could reach beyond this namespace. Remove it, or ask an admin to allow it. (rule: claim-annotations)'
      messageExpression: |-
        "The annotation " + variables.claim_annotations.join(', ') + " could reach beyond this namespace. Remove it, or ask an admin to allow it." + " (rule: claim-annotations)"
      reason: Forbidden
    variables:
    - expression: dyn(dyn(object))
      name: item
    - expression: dyn(dyn(oldObject))
      name: old
    - expression: |-
        request.namespace == 'portal-probe' ? dyn(object.metadata.?annotations.orValue({})) : dyn(namespaceObject.metadata.?annotations.orValue({}))
      name: granted
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-namespace'].orValue('') : request.namespace)
      name: home
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-writer'].orValue('') : (request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' ? 'portal' : (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) ? 'platform' : 'person'))
      name: writer
    - expression: |-
        variables.writer == 'platform' && !variables.home.matches('^(sandbox|team)-')
      name: crownlabs
    - expression: |-
{{- if $crownlabs }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : ([variables.item.spec.?volumeName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "volumes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?volumeName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (oldObject != null && variables.writer == 'platform') ? [] : ([variables.item.spec.?volumeName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "volumes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?volumeName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: volumes
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (["selector"].filter(field, field in dyn(variables.item.spec))).filter(x, !((false){{ include "portal.exempt" (list . "claim-fields" "x" " || ") }} || (oldObject != null && x in (["selector"].filter(field, field in dyn(variables.old.spec)))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (["selector"].filter(field, field in dyn(variables.item.spec))).filter(x, !((false){{ include "portal.exempt" (list . "claim-fields" "x" " || ") }} || (oldObject != null && x in (["selector"].filter(field, field in dyn(variables.old.spec)))))).map(x, string(x))
{{- end }}
      name: claim_fields
    - expression: |-
{{- if and $crownlabs $drive $mirror }}
        variables.crownlabs ? [] : (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.item.spec)).map(field, dyn(variables.item.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup))).filter(x, !((x in ['PersistentVolumeClaim', 'VolumeSnapshot.snapshot.storage.k8s.io'] || variables.writer == 'portal'){{ include "portal.exempt" (list . "data-sources" "x" " || ") }} || (oldObject != null && x in (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.old.spec)).map(field, dyn(variables.old.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup)))))).map(x, string(x))
{{- end }}
{{- if and $crownlabs $drive (not $mirror) }}
        variables.crownlabs ? [] : (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.item.spec)).map(field, dyn(variables.item.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup))).filter(x, !((x in ['PersistentVolumeClaim', 'VolumeSnapshot.snapshot.storage.k8s.io']){{ include "portal.exempt" (list . "data-sources" "x" " || ") }} || (oldObject != null && x in (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.old.spec)).map(field, dyn(variables.old.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup)))))).map(x, string(x))
{{- end }}
{{- if and $crownlabs (not $drive) }}
        variables.crownlabs ? [] : (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.item.spec)).map(field, dyn(variables.item.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup))).filter(x, !((x in ['PersistentVolumeClaim', 'VolumeSnapshot.snapshot.storage.k8s.io']){{ include "portal.exempt" (list . "data-sources" "x" " || ") }} || (oldObject != null && x in (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.old.spec)).map(field, dyn(variables.old.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup)))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.item.spec)).map(field, dyn(variables.item.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup))).filter(x, !((x in ['PersistentVolumeClaim', 'VolumeSnapshot.snapshot.storage.k8s.io']){{ include "portal.exempt" (list . "data-sources" "x" " || ") }} || (oldObject != null && x in (['dataSource', 'dataSourceRef'].filter(field, field in dyn(variables.old.spec)).map(field, dyn(variables.old.spec)[field]).map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup)))))).map(x, string(x))
{{- end }}
      name: data_sources
    - expression: |-
{{- if and $crownlabs $drive $mirror }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : ([variables.item.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.item.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name)).filter(x, !((x != '""' && variables.granted[?'tenant-portal/storage-classes'].orValue('').split(',').exists(one, one == '*' || one == x) || variables.writer == 'portal'){{ include "portal.exempt" (list . "storage-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.old.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name))))).map(x, string(x))
{{- end }}
{{- if and $crownlabs $drive (not $mirror) }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : ([variables.item.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.item.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name)).filter(x, !((x != '""' && variables.granted[?'tenant-portal/storage-classes'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "storage-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.old.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name))))).map(x, string(x))
{{- end }}
{{- if and $crownlabs (not $drive) }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : ([variables.item.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.item.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name)).filter(x, !((x != '""' && variables.granted[?'tenant-portal/storage-classes'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "storage-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.old.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (oldObject != null && variables.writer == 'platform') ? [] : ([variables.item.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.item.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name)).filter(x, !((x != '""' && variables.granted[?'tenant-portal/storage-classes'].orValue('').split(',').exists(one, one == '*' || one == x)){{ include "portal.exempt" (list . "storage-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.?metadata.?annotations.orValue({})[?'volume.beta.kubernetes.io/storage-class'].orValue(variables.old.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '""' : name))))).map(x, string(x))
{{- end }}
      name: storage_classes
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?volumeAttributesClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "attributes-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?volumeAttributesClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?volumeAttributesClassName.orValue('')].filter(text, text != '')).filter(x, !((false){{ include "portal.exempt" (list . "attributes-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?volumeAttributesClassName.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: attributes_classes
    - expression: |-
{{- if $crownlabs }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[^/=]+=)|^(?:((kubectl|app)\\.kubernetes\\.io|(meta\\.)?helm\\.sh|argocd\\.argoproj\\.io|checksum|prometheus\\.io)/)|^(?:kubernetes\\.io/(change-cause|description)=)|^(?:([a-z]+\\.)?tenant-portal/)|^(?:volume\\.(alpha|beta)\\.kubernetes\\.io/storage-class=)")){{ include "portal.exempt" (list . "claim-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
{{- if (not $crownlabs) }}
        (oldObject != null && variables.writer == 'platform') ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[^/=]+=)|^(?:((kubectl|app)\\.kubernetes\\.io|(meta\\.)?helm\\.sh|argocd\\.argoproj\\.io|checksum|prometheus\\.io)/)|^(?:kubernetes\\.io/(change-cause|description)=)|^(?:([a-z]+\\.)?tenant-portal/)|^(?:volume\\.(alpha|beta)\\.kubernetes\\.io/storage-class=)")){{ include "portal.exempt" (list . "claim-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
      name: claim_annotations
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-claims
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          tenant-portal/admission: enforce
    policyName: tenant-portal-guard-claims
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-claims-warn
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: NotIn
          values: [enforce]
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-guard-claims
    validationActions: [Warn, Audit]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-guard-services
  spec:
    failurePolicy: Fail
{{- if $exemptUsers }}
    matchConditions:
    - expression: |-
        !({{ include "portal.exempt" (list . "users" "request.userInfo.username" "") }})
      name: not-exempt
{{- end }}
    matchConstraints:
      resourceRules:
      - apiGroups: ['']
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [services]
    validations:
    - expression: size(variables.service_types) == 0
      message: 'A Service of type ... is not offered here. Use the type ClusterIP, and reach it with `kubectl port-forward service/NAME 8080:PORT`. (rule: service-types)'
      messageExpression: |-
        "A Service of type " + variables.service_types.join(', ') + " is not offered here. Use the type ClusterIP, and reach it with `kubectl port-forward service/NAME 8080:PORT`." + " (rule: service-types)"
      reason: Forbidden
    - expression: size(variables.load_balancer_fields) == 0
      message: 'A Service may not set ...: it could take an address that is meant for others. Remove it. (rule: load-balancer-fields)'
      messageExpression: |-
        "A Service may not set " + variables.load_balancer_fields.join(', ') + ": it could take an address that is meant for others. Remove it." + " (rule: load-balancer-fields)"
      reason: Forbidden
    - expression: size(variables.service_annotations) == 0
      message: 'The annotation ... could reach beyond this namespace. Remove it, or ask an admin to allow it. (rule: service-annotations)'
      messageExpression: |-
        "The annotation " + variables.service_annotations.join(', ') + " could reach beyond this namespace. Remove it, or ask an admin to allow it." + " (rule: service-annotations)"
      reason: Forbidden
    variables:
    - expression: dyn(dyn(object))
      name: item
    - expression: dyn(dyn(oldObject))
      name: old
    - expression: |-
        request.namespace == 'portal-probe' ? dyn(object.metadata.?annotations.orValue({})) : dyn(namespaceObject.metadata.?annotations.orValue({}))
      name: granted
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-namespace'].orValue('') : request.namespace)
      name: home
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-writer'].orValue('') : (request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' ? 'portal' : (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) ? 'platform' : 'person'))
      name: writer
    - expression: |-
        variables.writer == 'platform' && !variables.home.matches('^(sandbox|team)-')
      name: crownlabs
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?type.orValue('')].filter(text, text != '')).filter(x, !((x == 'ClusterIP' || variables.writer == 'portal' || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == 'services.' + x.lowerAscii() + 's')){{ include "portal.exempt" (list . "service-types" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?type.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?type.orValue('')].filter(text, text != '')).filter(x, !((x == 'ClusterIP' || variables.writer == 'portal' || variables.granted[?'tenant-portal/resources'].orValue('').split(',').exists(one, one == '*' || one == 'services.' + x.lowerAscii() + 's')){{ include "portal.exempt" (list . "service-types" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?type.orValue('')].filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: service_types
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (["loadBalancerIP", "loadBalancerClass"].filter(field, field in dyn(variables.item.spec)).map(field, field + '=' + dyn(variables.item.spec)[field])).filter(x, !((variables.writer == 'portal'){{ include "portal.exempt" (list . "load-balancer-fields" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (["loadBalancerIP", "loadBalancerClass"].filter(field, field in dyn(variables.old.spec)).map(field, field + '=' + dyn(variables.old.spec)[field]))))).map(x, string(x.split('=')[0]))
{{- end }}
{{- if (not $crownlabs) }}
        (["loadBalancerIP", "loadBalancerClass"].filter(field, field in dyn(variables.item.spec)).map(field, field + '=' + dyn(variables.item.spec)[field])).filter(x, !((variables.writer == 'portal'){{ include "portal.exempt" (list . "load-balancer-fields" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (["loadBalancerIP", "loadBalancerClass"].filter(field, field in dyn(variables.old.spec)).map(field, field + '=' + dyn(variables.old.spec)[field]))))).map(x, string(x.split('=')[0]))
{{- end }}
      name: load_balancer_fields
    - expression: |-
{{- if $crownlabs }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[^/=]+=)|^(?:((kubectl|app)\\.kubernetes\\.io|(meta\\.)?helm\\.sh|argocd\\.argoproj\\.io|checksum|prometheus\\.io)/)|^(?:kubernetes\\.io/(change-cause|description)=)|^(?:([a-z]+\\.)?tenant-portal/)|^(?:service\\.(alpha\\.)?kubernetes\\.io/(tolerate-unready-endpoints|topology-mode|topology-aware-hints)=)|^(?:cloud\\.google\\.com/neg=\\{\"ingress\": ?true\\}$)")){{ include "portal.exempt" (list . "service-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
{{- if (not $crownlabs) }}
        (oldObject != null && variables.writer == 'platform') ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[^/=]+=)|^(?:((kubectl|app)\\.kubernetes\\.io|(meta\\.)?helm\\.sh|argocd\\.argoproj\\.io|checksum|prometheus\\.io)/)|^(?:kubernetes\\.io/(change-cause|description)=)|^(?:([a-z]+\\.)?tenant-portal/)|^(?:service\\.(alpha\\.)?kubernetes\\.io/(tolerate-unready-endpoints|topology-mode|topology-aware-hints)=)|^(?:cloud\\.google\\.com/neg=\\{\"ingress\": ?true\\}$)")){{ include "portal.exempt" (list . "service-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
      name: service_annotations
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-services
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          tenant-portal/admission: enforce
    policyName: tenant-portal-guard-services
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-services-warn
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: NotIn
          values: [enforce]
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-guard-services
    validationActions: [Warn, Audit]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-guard-ingresses
  spec:
    failurePolicy: Fail
{{- if $exemptUsers }}
    matchConditions:
    - expression: |-
        !({{ include "portal.exempt" (list . "users" "request.userInfo.username" "") }})
      name: not-exempt
{{- end }}
    matchConstraints:
      resourceRules:
      - apiGroups: [networking.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [ingresses]
    validations:
    - expression: size(variables.ingresses) == 0
      message: 'An ... is not offered here, since no course of yours grants one. Make a Service, and reach it with `kubectl port-forward service/NAME 8080:PORT`. (rule: ingresses)'
      messageExpression: |-
        "An " + variables.ingresses.join(', ') + " is not offered here, since no course of yours grants one. Make a Service, and reach it with `kubectl port-forward service/NAME 8080:PORT`." + " (rule: ingresses)"
      reason: Forbidden
    - expression: size(variables.hosts) == 0
      message: 'The host ... is not yours. Give each rule a host that ends in `...`. (rule: hosts)'
      messageExpression: |-
        "The host " + variables.hosts.join(', ') + " is not yours. Give each rule a host that ends in `" + variables.granted[?'tenant-portal/ingress'].orValue('') + "`." + " (rule: hosts)"
      reason: Forbidden
    - expression: size(variables.ingress_classes) == 0
      message: 'The Ingress class ... is not offered. Use .... (rule: ingress-classes)'
      messageExpression: |-
        "The Ingress class " + variables.ingress_classes.join(', ') + " is not offered. Use " + variables.granted[?'tenant-portal/ingress-class'].orValue('') + "." + " (rule: ingress-classes)"
      reason: Forbidden
    - expression: size(variables.backends) == 0
      message: 'A backend of the form `...` could take or serve what is meant for others. Name a Service in each rule. (rule: backends)'
      messageExpression: |-
        "A backend of the form `" + variables.backends.join(', ') + "` could take or serve what is meant for others. Name a Service in each rule." + " (rule: backends)"
      reason: Forbidden
    - expression: size(variables.paths) == 0
      message: |-
        The path ... could change the proxy's own configuration. Leave out spaces, quotes, braces, `;` and `#`. (rule: paths)
      messageExpression: |-
        "The path " + variables.paths.join(', ') + " could change the proxy's own configuration. Leave out spaces, quotes, braces, `;` and `#`." + " (rule: paths)"
      reason: Forbidden
    - expression: size(variables.ingress_annotations) == 0
      message: 'The annotation ... could reach beyond this namespace. Remove it, or ask an admin to allow it. (rule: ingress-annotations)'
      messageExpression: |-
        "The annotation " + variables.ingress_annotations.join(', ') + " could reach beyond this namespace. Remove it, or ask an admin to allow it." + " (rule: ingress-annotations)"
      reason: Forbidden
    variables:
    - expression: dyn(dyn(object))
      name: item
    - expression: dyn(dyn(oldObject))
      name: old
    - expression: |-
        request.namespace == 'portal-probe' ? dyn(object.metadata.?annotations.orValue({})) : dyn(namespaceObject.metadata.?annotations.orValue({}))
      name: granted
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-namespace'].orValue('') : request.namespace)
      name: home
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-writer'].orValue('') : (request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' ? 'portal' : (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) ? 'platform' : 'person'))
      name: writer
    - expression: |-
        variables.writer == 'platform' && !variables.home.matches('^(sandbox|team)-')
      name: crownlabs
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (['Ingress']).filter(x, !((variables.granted[?'tenant-portal/ingress'].orValue('') != ''){{ include "portal.exempt" (list . "ingresses" "x" " || ") }} || (oldObject != null && x in (['Ingress'])))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (['Ingress']).filter(x, !((variables.granted[?'tenant-portal/ingress'].orValue('') != ''){{ include "portal.exempt" (list . "ingresses" "x" " || ") }} || (oldObject != null && x in (['Ingress'])))).map(x, string(x))
{{- end }}
      name: ingresses
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (variables.item.spec.?rules.orValue([]).map(rule, rule.?host.orValue('(any)')) + (variables.item.spec.?tls.orValue([])).map(item, (item.?hosts.orValue([])).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((variables.granted[?'tenant-portal/ingress'].orValue('') == '*' || (variables.granted[?'tenant-portal/ingress'].orValue('') != '' && x.endsWith(variables.granted[?'tenant-portal/ingress'].orValue('')))){{ include "portal.exempt" (list . "hosts" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?rules.orValue([]).map(rule, rule.?host.orValue('(any)')) + (variables.old.spec.?tls.orValue([])).map(item, (item.?hosts.orValue([])).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (variables.item.spec.?rules.orValue([]).map(rule, rule.?host.orValue('(any)')) + (variables.item.spec.?tls.orValue([])).map(item, (item.?hosts.orValue([])).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((variables.granted[?'tenant-portal/ingress'].orValue('') == '*' || (variables.granted[?'tenant-portal/ingress'].orValue('') != '' && x.endsWith(variables.granted[?'tenant-portal/ingress'].orValue('')))){{ include "portal.exempt" (list . "hosts" "x" " || ") }} || (oldObject != null && x in (variables.old.spec.?rules.orValue([]).map(rule, rule.?host.orValue('(any)')) + (variables.old.spec.?tls.orValue([])).map(item, (item.?hosts.orValue([])).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: hosts
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([variables.item.spec.?ingressClassName.orValue('')].filter(text, text != '') + variables.item.?metadata.?annotations.orValue({}).filter(key, key == 'kubernetes.io/ingress.class').map(key, variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !((variables.granted[?'tenant-portal/ingress-class'].orValue('') == '' || x == variables.granted[?'tenant-portal/ingress-class'].orValue('')){{ include "portal.exempt" (list . "ingress-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?ingressClassName.orValue('')].filter(text, text != '') + variables.old.?metadata.?annotations.orValue({}).filter(key, key == 'kubernetes.io/ingress.class').map(key, variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([variables.item.spec.?ingressClassName.orValue('')].filter(text, text != '') + variables.item.?metadata.?annotations.orValue({}).filter(key, key == 'kubernetes.io/ingress.class').map(key, variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !((variables.granted[?'tenant-portal/ingress-class'].orValue('') == '' || x == variables.granted[?'tenant-portal/ingress-class'].orValue('')){{ include "portal.exempt" (list . "ingress-classes" "x" " || ") }} || (oldObject != null && x in ([variables.old.spec.?ingressClassName.orValue('')].filter(text, text != '') + variables.old.?metadata.?annotations.orValue({}).filter(key, key == 'kubernetes.io/ingress.class').map(key, variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x))
{{- end }}
      name: ingress_classes
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : (["defaultBackend"].filter(field, field in dyn(variables.item.spec)) + (variables.item.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).filter(path, has(path.backend.resource)).map(path, 'resource')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((variables.granted[?'tenant-portal/ingress'].orValue('') == '*'){{ include "portal.exempt" (list . "backends" "x" " || ") }} || (oldObject != null && x in (["defaultBackend"].filter(field, field in dyn(variables.old.spec)) + (variables.old.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).filter(path, has(path.backend.resource)).map(path, 'resource')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        (["defaultBackend"].filter(field, field in dyn(variables.item.spec)) + (variables.item.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).filter(path, has(path.backend.resource)).map(path, 'resource')).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !((variables.granted[?'tenant-portal/ingress'].orValue('') == '*'){{ include "portal.exempt" (list . "backends" "x" " || ") }} || (oldObject != null && x in (["defaultBackend"].filter(field, field in dyn(variables.old.spec)) + (variables.old.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).filter(path, has(path.backend.resource)).map(path, 'resource')).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: backends
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ((variables.item.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).map(path, path.?path.orValue('').replace(' ', '<space>'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[-\\w./~%()|$*+?^:@=,\\[\\]]*$)")){{ include "portal.exempt" (list . "paths" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).map(path, path.?path.orValue('').replace(' ', '<space>'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ((variables.item.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).map(path, path.?path.orValue('').replace(' ', '<space>'))).join(' ')).join(' ').split(' ').filter(text, text != '')).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[-\\w./~%()|$*+?^:@=,\\[\\]]*$)")){{ include "portal.exempt" (list . "paths" "x" " || ") }} || (oldObject != null && x in ((variables.old.spec.?rules.orValue([])).map(item, (item.?http.?paths.orValue([]).map(path, path.?path.orValue('').replace(' ', '<space>'))).join(' ')).join(' ').split(' ').filter(text, text != ''))))).map(x, string(x))
{{- end }}
      name: paths
    - expression: |-
{{- if $crownlabs }}
        (oldObject != null && variables.writer == 'platform') || variables.crownlabs ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[^/=]+=)|^(?:((kubectl|app)\\.kubernetes\\.io|(meta\\.)?helm\\.sh|argocd\\.argoproj\\.io|checksum|prometheus\\.io)/)|^(?:kubernetes\\.io/(change-cause|description)=)|^(?:([a-z]+\\.)?tenant-portal/)|^(?:nginx\\.ingress\\.kubernetes\\.io/(rewrite-target|use-regex|app-root|(force-)?ssl-redirect|backend-protocol|affinity|session-cookie-name|proxy-(body-size|buffering|(connect|read|send)-timeout))=[-\\w./$]*$)|^(?:traefik\\.ingress\\.kubernetes\\.io/router\\.tls=)|^(?:kubernetes\\.io/ingress\\.class=)")){{ include "portal.exempt" (list . "ingress-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
{{- if (not $crownlabs) }}
        (oldObject != null && variables.writer == 'platform') ? [] : (variables.item.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.item.?metadata.?annotations.orValue({})[key])).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:[^/=]+=)|^(?:((kubectl|app)\\.kubernetes\\.io|(meta\\.)?helm\\.sh|argocd\\.argoproj\\.io|checksum|prometheus\\.io)/)|^(?:kubernetes\\.io/(change-cause|description)=)|^(?:([a-z]+\\.)?tenant-portal/)|^(?:nginx\\.ingress\\.kubernetes\\.io/(rewrite-target|use-regex|app-root|(force-)?ssl-redirect|backend-protocol|affinity|session-cookie-name|proxy-(body-size|buffering|(connect|read|send)-timeout))=[-\\w./$]*$)|^(?:traefik\\.ingress\\.kubernetes\\.io/router\\.tls=)|^(?:kubernetes\\.io/ingress\\.class=)")){{ include "portal.exempt" (list . "ingress-annotations" "x.split('=')[0]" " || ") }} || (oldObject != null && x in (variables.old.?metadata.?annotations.orValue({}).map(key, key + '=' + variables.old.?metadata.?annotations.orValue({})[key]))))).map(x, string(x.split('=')[0]))
{{- end }}
      name: ingress_annotations
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-ingresses
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          tenant-portal/admission: enforce
    policyName: tenant-portal-guard-ingresses
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-ingresses-warn
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: NotIn
          values: [enforce]
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-guard-ingresses
    validationActions: [Warn, Audit]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-guard-budgets
  spec:
    failurePolicy: Fail
{{- if $exemptUsers }}
    matchConditions:
    - expression: |-
        !({{ include "portal.exempt" (list . "users" "request.userInfo.username" "") }})
      name: not-exempt
{{- end }}
    matchConstraints:
      resourceRules:
      - apiGroups: [policy]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [poddisruptionbudgets]
    validations:
    - expression: size(variables.disruption_budgets) == 0
      message: 'A budget with `...` could keep a node from being drained. Use `maxUnavailable: 1` or more. (rule: disruption-budgets)'
      messageExpression: |-
        "A budget with `" + variables.disruption_budgets.join(', ') + "` could keep a node from being drained. Use `maxUnavailable: 1` or more." + " (rule: disruption-budgets)"
      reason: Forbidden
    variables:
    - expression: dyn(dyn(object))
      name: item
    - expression: dyn(dyn(oldObject))
      name: old
    - expression: |-
        request.namespace == 'portal-probe' ? dyn(object.metadata.?annotations.orValue({})) : dyn(namespaceObject.metadata.?annotations.orValue({}))
      name: granted
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-namespace'].orValue('') : request.namespace)
      name: home
    - expression: |-
        string(request.namespace == 'portal-probe' ? variables.granted[?'tenant-portal/probe-writer'].orValue('') : (request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' ? 'portal' : (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) ? 'platform' : 'person'))
      name: writer
    - expression: |-
        variables.writer == 'platform' && !variables.home.matches('^(sandbox|team)-')
      name: crownlabs
    - expression: |-
{{- if $crownlabs }}
        variables.crownlabs ? [] : ([has(variables.item.spec.minAvailable) ? 'minAvailable: ' + string(variables.item.spec.minAvailable) : 'maxUnavailable: ' + string(variables.item.spec.?maxUnavailable.orValue(dyn(0)))]).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:maxUnavailable: 0*[1-9])|^(?:minAvailable: 0%?$)")){{ include "portal.exempt" (list . "disruption-budgets" "x" " || ") }} || (oldObject != null && x in ([has(variables.old.spec.minAvailable) ? 'minAvailable: ' + string(variables.old.spec.minAvailable) : 'maxUnavailable: ' + string(variables.old.spec.?maxUnavailable.orValue(dyn(0)))])))).map(x, string(x))
{{- end }}
{{- if (not $crownlabs) }}
        ([has(variables.item.spec.minAvailable) ? 'minAvailable: ' + string(variables.item.spec.minAvailable) : 'maxUnavailable: ' + string(variables.item.spec.?maxUnavailable.orValue(dyn(0)))]).filter(x, !(((size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches("^(?:maxUnavailable: 0*[1-9])|^(?:minAvailable: 0%?$)")){{ include "portal.exempt" (list . "disruption-budgets" "x" " || ") }} || (oldObject != null && x in ([has(variables.old.spec.minAvailable) ? 'minAvailable: ' + string(variables.old.spec.minAvailable) : 'maxUnavailable: ' + string(variables.old.spec.?maxUnavailable.orValue(dyn(0)))])))).map(x, string(x))
{{- end }}
      name: disruption_budgets
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-budgets
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          tenant-portal/admission: enforce
    policyName: tenant-portal-guard-budgets
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-budgets-warn
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: NotIn
          values: [enforce]
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-guard-budgets
    validationActions: [Warn, Audit]
{{- if and $crownlabs $blocking }}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-guard-egress
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
{{- end }}
{{- if and $crownlabs $blocking $exemptUsers }}
        !(request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' || (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) || !request.namespace.startsWith('sandbox-'){{ include "portal.exempt" (list . "users" "request.userInfo.username" " || ") }})
{{- end }}
{{- if and $crownlabs $blocking (not $exemptUsers) }}
        !(request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' || (request.userInfo.username.matches('^system:(kube-|node:|serviceaccount:)') && !request.userInfo.username.matches('^system:serviceaccount:((tenant|sandbox|workspace|team)-|({{ .PORTAL_TOKEN_NAMESPACE }}|{{ .PORTAL_NAMESPACE }}):)') && !request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')) || !request.namespace.startsWith('sandbox-'))
{{- end }}
{{- if and $crownlabs $blocking }}
      name: not-exempt
    matchConstraints:
      resourceRules:
      - apiGroups: [networking.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [networkpolicies]
    validations:
    - expression: |-
        oldObject == null || !(oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal')
      message: |-
        This policy is the portal's. Make one of your own beside it.
      reason: Forbidden
    - expression: object == null || size(object.spec.?egress.orValue([])) == 0 || (oldObject != null && object.spec.?egress.orValue([]) == oldObject.spec.?egress.orValue([]))
      message: An egress rule could open a network that is closed here. Remove `egress`.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-egress
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          tenant-portal/admission: enforce
    policyName: tenant-portal-guard-egress
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-guard-egress-warn
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: NotIn
          values: [enforce]
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
    policyName: tenant-portal-guard-egress
    validationActions: [Warn, Audit]
{{- end }}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-team-rules
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        !(request.userInfo.username == 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal' || (request.namespace == 'portal-probe' && !request.dryRun) || authorizer.group('').resource('namespaces').check('delete').allowed())
      name: a-member
    matchConstraints:
      resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [rolebindings]
        scope: Namespaced
      - apiGroups: [networking.k8s.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: [networkpolicies]
        scope: Namespaced
    validations:
    - expression: |-
        !(object != null && (object.metadata.?name.orValue('').startsWith('portal-') || object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || object.metadata.?annotations[?'tenant-portal/owner'].hasValue())) && !(oldObject != null && (oldObject.metadata.?name.orValue('').startsWith('portal-') || oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'tenant-portal' || oldObject.metadata.?annotations[?'tenant-portal/owner'].hasValue()))
      message: |-
        The portal's objects and labels, and names that begin with `portal-`, are reserved. Make an object of your own beside them.
      reason: Forbidden
    - expression: |-
        object == null || request.resource.resource != 'rolebindings' || dyn(object).?subjects.orValue([]).all(one, one.kind == 'ServiceAccount' && one[?'namespace'].orValue('') in ['', request.namespace])
      message: A RoleBinding here may name only ServiceAccounts of this namespace. Ask your teacher to add a person.
      reason: Forbidden
    - expression: |-
        object == null || request.resource.resource != 'networkpolicies' || (dyn(object).spec.?ingress.orValue([]).all(rule, size(rule.?from.orValue([])) > 0 && rule.from.all(peer, !has(peer.namespaceSelector) && !has(peer.ipBlock))) && dyn(object).spec.?egress.orValue([]).all(rule, size(rule.?to.orValue([])) > 0 && rule.to.all(peer, !has(peer.namespaceSelector) && !has(peer.ipBlock))))
      message: A NetworkPolicy here may let traffic pass only between pods of this namespace. Give each rule a `from` or `to` with only `podSelector`.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-team-rules
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
          crownlabs.polito.it/type: team
    policyName: tenant-portal-team-rules
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-team-rules-probe
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: portal-probe
    policyName: tenant-portal-team-rules
    validationActions: [Deny]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: tenant-portal-team-stopped
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')
      name: its-own-account
    matchConstraints:
      namespaceSelector:
        matchLabels:
          app.kubernetes.io/managed-by: tenant-portal
          crownlabs.polito.it/type: team
          tenant-portal/stopped: 'true'
      resourceRules:
      - apiGroups: ['*']
        apiVersions: ['*']
        operations: ['*']
        resources: ['*/*']
        scope: Namespaced
    validations:
    - expression: 'false'
      message: This namespace is stopped, so its service accounts may change nothing.
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-team-stopped
  spec:
    policyName: tenant-portal-team-stopped
    validationActions: [Deny]
{{- if $mutating }}
- apiVersion: admissionregistration.k8s.io/{{ .PORTAL_MUTATING_POLICY }}
  kind: MutatingAdmissionPolicy
  metadata:
    name: tenant-portal-default-limits
  spec:
    failurePolicy: Ignore
    matchConditions:
    - expression: |-
        'kubernetes.io/limit-ranger' in object.metadata.?annotations.orValue({})
      name: defaulted
    matchConstraints:
      namespaceSelector:
        matchExpressions:
        - key: tenant-portal/admission
          operator: Exists
      resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    mutations:
    - jsonPatch:
        expression: |-
          object.spec.?containers.orValue([]).transformList(index, one, one.resources.?requests[?'cpu'].hasValue() && one.resources.?limits[?'cpu'].hasValue() && quantity(one.resources.?requests[?'cpu'].value()).isGreaterThan(quantity(one.resources.?limits[?'cpu'].value())) && object.metadata.annotations['kubernetes.io/limit-ranger'].matches('[:;,] cpu(, [^;]*)? limit for container ' + one.name + '(;|$)'), JSONPatch{op: 'replace', path: '/spec/containers/' + string(index) + '/resources/limits/cpu', value: one.resources.?requests[?'cpu'].value()}) + object.spec.?containers.orValue([]).transformList(index, one, one.resources.?requests[?'memory'].hasValue() && one.resources.?limits[?'memory'].hasValue() && quantity(one.resources.?requests[?'memory'].value()).isGreaterThan(quantity(one.resources.?limits[?'memory'].value())) && object.metadata.annotations['kubernetes.io/limit-ranger'].matches('[:;,] memory(, [^;]*)? limit for container ' + one.name + '(;|$)'), JSONPatch{op: 'replace', path: '/spec/containers/' + string(index) + '/resources/limits/memory', value: one.resources.?requests[?'memory'].value()}) + object.spec.?containers.orValue([]).transformList(index, one, one.resources.?requests[?'ephemeral-storage'].hasValue() && one.resources.?limits[?'ephemeral-storage'].hasValue() && quantity(one.resources.?requests[?'ephemeral-storage'].value()).isGreaterThan(quantity(one.resources.?limits[?'ephemeral-storage'].value())) && object.metadata.annotations['kubernetes.io/limit-ranger'].matches('[:;,] ephemeral-storage(, [^;]*)? limit for container ' + one.name + '(;|$)'), JSONPatch{op: 'replace', path: '/spec/containers/' + string(index) + '/resources/limits/ephemeral-storage', value: one.resources.?requests[?'ephemeral-storage'].value()}) + object.spec.?initContainers.orValue([]).transformList(index, one, one.resources.?requests[?'cpu'].hasValue() && one.resources.?limits[?'cpu'].hasValue() && quantity(one.resources.?requests[?'cpu'].value()).isGreaterThan(quantity(one.resources.?limits[?'cpu'].value())) && object.metadata.annotations['kubernetes.io/limit-ranger'].matches('[:;,] cpu(, [^;]*)? limit for init container ' + one.name + '(;|$)'), JSONPatch{op: 'replace', path: '/spec/initContainers/' + string(index) + '/resources/limits/cpu', value: one.resources.?requests[?'cpu'].value()}) + object.spec.?initContainers.orValue([]).transformList(index, one, one.resources.?requests[?'memory'].hasValue() && one.resources.?limits[?'memory'].hasValue() && quantity(one.resources.?requests[?'memory'].value()).isGreaterThan(quantity(one.resources.?limits[?'memory'].value())) && object.metadata.annotations['kubernetes.io/limit-ranger'].matches('[:;,] memory(, [^;]*)? limit for init container ' + one.name + '(;|$)'), JSONPatch{op: 'replace', path: '/spec/initContainers/' + string(index) + '/resources/limits/memory', value: one.resources.?requests[?'memory'].value()}) + object.spec.?initContainers.orValue([]).transformList(index, one, one.resources.?requests[?'ephemeral-storage'].hasValue() && one.resources.?limits[?'ephemeral-storage'].hasValue() && quantity(one.resources.?requests[?'ephemeral-storage'].value()).isGreaterThan(quantity(one.resources.?limits[?'ephemeral-storage'].value())) && object.metadata.annotations['kubernetes.io/limit-ranger'].matches('[:;,] ephemeral-storage(, [^;]*)? limit for init container ' + one.name + '(;|$)'), JSONPatch{op: 'replace', path: '/spec/initContainers/' + string(index) + '/resources/limits/ephemeral-storage', value: one.resources.?requests[?'ephemeral-storage'].value()})
      patchType: JSONPatch
    reinvocationPolicy: IfNeeded
- apiVersion: admissionregistration.k8s.io/{{ .PORTAL_MUTATING_POLICY }}
  kind: MutatingAdmissionPolicyBinding
  metadata:
    name: tenant-portal-default-limits
  spec:
    policyName: tenant-portal-default-limits
{{- end }}
{{- if $crownlabs }}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: tenant-portal
  webhooks:
  - admissionReviewVersions: [v1]
    clientConfig:
{{- end }}
{{- if and $crownlabs $webhookUrl }}
      url: '{{ trimAll "/" .PORTAL_WEBHOOK_URL }}/label/placeholderforthechartswebhooksecret'
{{- end }}
{{- if and $crownlabs (not $webhookUrl) }}
      service:
        name: tenant-portal-webhook
        namespace: '{{ .PORTAL_NAMESPACE }}'
        path: /label/placeholderforthechartswebhooksecret
        port: 443
{{- end }}
{{- if $crownlabs }}
    failurePolicy: Ignore
    matchConditions:
    - expression: |-
        request.userInfo.username != 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal'
      name: not-the-portal
    - expression: |-
        authorizer.group('crownlabs.polito.it').resource('tenants').check('delete').allowed()
      name: by-rights
    name: label.tenants.tenant-portal.crownlabs.polito.it
    rules:
    - apiGroups: [crownlabs.polito.it]
      apiVersions: [v1alpha2]
      operations: [CREATE]
      resources: [tenants]
    sideEffects: None
    timeoutSeconds: 3
  - admissionReviewVersions: [v1]
    clientConfig:
{{- end }}
{{- if and $crownlabs $webhookUrl }}
      url: '{{ trimAll "/" .PORTAL_WEBHOOK_URL }}/mutate/placeholderforthechartswebhooksecret'
{{- end }}
{{- if and $crownlabs (not $webhookUrl) }}
      service:
        name: tenant-portal-webhook
        namespace: '{{ .PORTAL_NAMESPACE }}'
        path: /mutate/placeholderforthechartswebhooksecret
        port: 443
{{- end }}
{{- if $crownlabs }}
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username != 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal'
      name: not-the-portal
    - expression: |-
        !authorizer.group('crownlabs.polito.it').resource('tenants').check('delete').allowed()
      name: by-rights
    name: mutate.tenants.tenant-portal.crownlabs.polito.it
    rules:
    - apiGroups: [crownlabs.polito.it]
      apiVersions: [v1alpha2]
      operations: [CREATE]
      resources: [tenants]
    sideEffects: None
    timeoutSeconds: 10
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: tenant-portal
  webhooks:
  - admissionReviewVersions: [v1]
    clientConfig:
{{- end }}
{{- if and $crownlabs $webhookUrl }}
      url: '{{ trimAll "/" .PORTAL_WEBHOOK_URL }}/validate/placeholderforthechartswebhooksecret'
{{- end }}
{{- if and $crownlabs (not $webhookUrl) }}
      service:
        name: tenant-portal-webhook
        namespace: '{{ .PORTAL_NAMESPACE }}'
        path: /validate/placeholderforthechartswebhooksecret
        port: 443
{{- end }}
{{- if $crownlabs }}
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username != 'system:serviceaccount:{{ .PORTAL_NAMESPACE }}:tenant-portal'
      name: not-the-portal
    - expression: |-
        !authorizer.group('crownlabs.polito.it').resource('tenants').check('delete').allowed()
      name: by-rights
    name: validate.tenants.tenant-portal.crownlabs.polito.it
    rules:
    - apiGroups: [crownlabs.polito.it]
      apiVersions: [v1alpha2]
      operations: [CREATE, UPDATE, DELETE]
      resources: [tenants, tenants/status]
    sideEffects: None
    timeoutSeconds: 10
{{- end }}
{{- end }}
