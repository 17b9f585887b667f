# Classifiers that an admin can add with one click. `tenant-portal manifests` grants the right to list their kinds.
gpus:
  title: GPUs
  summary: A node that is open for work offers an NVIDIA, AMD or Intel GPU.
  spec:
    classifierLabels: [{key: gpu, value: "true"}]
    deployedResourceConstraint:
      resourceSelectors: [{group: "", version: v1, kind: Node}]
      aggregatedClassification: |
        local KINDS = {
          "^nvidia%.com/gpu", "^nvidia%.com/mig%-",
          "^amd%.com/gpu$",
          "^gpu%.intel%.com/i915$", "^gpu%.intel%.com/xe$",
        }
        local function offers(node)
          local free = node.status.allocatable or {}
          for name, amount in pairs(free) do
            for _, kind in ipairs(KINDS) do
              if name:find(kind) and amount ~= "0" then
                return not node.spec.unschedulable
              end
            end
          end
        end
        function evaluate(nodes)
          local count = 0
          for _, node in ipairs(nodes) do
            if offers(node) then count = count + 1 end
          end
          if count == 0 then
            return {message = "No node offers a GPU."}
          end
          local said = "Nodes with GPUs: " .. count .. "."
          return {matching = true, message = said}
        end
kubevirt:
  title: Virtual machines
  summary: KubeVirt is installed and reports that it is deployed.
  spec:
    classifierLabels: [{key: kubevirt, value: "true"}]
    deployedResourceConstraint:
      resourceSelectors: [{group: kubevirt.io, version: v1, kind: KubeVirt}]
      aggregatedClassification: |
        function evaluate(installed)
          if #installed == 0 then
            return {message = "KubeVirt is not installed."}
          end
          for _, one in ipairs(installed) do
            if one.status and one.status.phase == "Deployed" then
              return {matching = true, message = "KubeVirt runs."}
            end
          end
          return {message = "KubeVirt is not deployed yet."}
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
        local MARK = "storageclass.kubernetes.io/is-default-class"
        function evaluate(classes)
          for _, class in ipairs(classes) do
            local notes = class.metadata.annotations or {}
            if notes[MARK] == "true" then
              local name = class.metadata.name
              local said = "Volumes come from `" .. name .. "`."
              return {matching = true, message = said}
            end
          end
          return {message = "There is no default storage class."}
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
