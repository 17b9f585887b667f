# Classifiers that an admin can add with one click. `tenant-portal manifests` grants the right to list their kinds.
gpus:
  title: GPUs
  summary: A node that is open for work offers an NVIDIA, AMD or Intel GPU.
  spec:
    classifierLabels: [{key: gpu, value: "true"}]
    deployedResourceConstraint:
      resourceSelectors: [{group: "", version: v1, kind: Node}]
      aggregatedClassification: |
        function evaluate()
          local offering = 0
          for _, node in ipairs(resources) do
            local gpus = 0
            for name, amount in pairs(node.status.allocatable or {}) do
              if name:find("^nvidia%.com/gpu") or name:find("^nvidia%.com/mig%-") or name == "amd.com/gpu"
                  or name == "gpu.intel.com/i915" or name == "gpu.intel.com/xe" then
                gpus = gpus + (tonumber(amount:match("^%d+")) or 0)
              end
            end
            if gpus > 0 and not node.spec.unschedulable then offering = offering + 1 end
          end
          if offering == 0 then return {matching = false, message = "No node offers a GPU."} end
          return {matching = true, message = "Nodes with GPUs: " .. offering .. " of " .. #resources .. "."}
        end
kubevirt:
  title: Virtual machines
  summary: KubeVirt is installed and reports that it is deployed.
  spec:
    classifierLabels: [{key: kubevirt, value: "true"}]
    deployedResourceConstraint:
      resourceSelectors: [{group: kubevirt.io, version: v1, kind: KubeVirt}]
      aggregatedClassification: |
        function evaluate()
          for _, kubevirt in ipairs(resources) do
            if kubevirt.status and kubevirt.status.phase == "Deployed" then
              return {matching = true, message = "KubeVirt is deployed."}
            end
          end
          local state = #resources == 0 and "not installed" or "installed, but not deployed yet"
          return {matching = false, message = "KubeVirt is " .. state .. "."}
        end
kubernetes-1.30:
  title: Kubernetes 1.30 or newer
  summary: The API server is at version 1.30 or later.
  spec:
    classifierLabels: [{key: kubernetes-1.30, value: "true"}]
    kubernetesVersionConstraints: [{comparison: GreaterThanOrEqualTo, version: "1.30"}]
default-storage:
  title: Persistent volumes
  summary: There is a default storage class, so a plain volume claim gets a volume.
  spec:
    classifierLabels: [{key: default-storage, value: "true"}]
    deployedResourceConstraint:
      resourceSelectors: [{group: storage.k8s.io, version: v1, kind: StorageClass}]
      aggregatedClassification: |
        function evaluate()
          for _, class in ipairs(resources) do
            if (class.metadata.annotations or {})["storageclass.kubernetes.io/is-default-class"] == "true" then
              return {matching = true, message = "The default storage class is `" .. class.metadata.name .. "`."}
            end
          end
          return {matching = false, message = "The cluster has no default storage class."}
        end
ingress:
  title: Ingress
  summary: There is an ingress class, through which web applications can be published.
  spec:
    classifierLabels: [{key: ingress, value: "true"}]
    deployedResourceConstraint:
      resourceSelectors: [{group: networking.k8s.io, version: v1, kind: IngressClass}]
arm64:
  title: Arm nodes
  summary: A node has a 64-bit Arm processor.
  spec:
    classifierLabels: [{key: arm64, value: "true"}]
    deployedResourceConstraint:
      resourceSelectors:
        - group: ""
          version: v1
          kind: Node
          labelFilters: [{key: kubernetes.io/arch, operation: Equal, value: arm64}]
