# What `ralph-box run --engine kubernetes` needs of a cluster, 1.30 or later. See docs/guides/kubernetes.md.
#
#   kubectl apply -f kubernetes.yaml
#   kubectl -n ralph-box create rolebinding NAME --role ralph-box --user USER
#
# The policies come first, so that the namespace is never without them. They hold in
# every namespace that has the label ralph-box.boxes, so a copy of it can have any name.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ralph-box-pods
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  variables:
    - name: spec
      expression: dyn(object.spec)
    - name: init
      expression: "has(variables.spec.initContainers) ? variables.spec.initContainers : []"
    - name: all
      expression: variables.init + variables.spec.containers
  # Each lists the fields that are allowed, so one that a later Kubernetes adds is refused.
  validations:
    - message: a box's pod has no host namespace, ephemeral container or other field that ralph-box does not set
      expression: >-
        variables.spec.all(field, field in ['initContainers', 'containers', 'volumes', 'restartPolicy',
          'terminationGracePeriodSeconds', 'automountServiceAccountToken', 'enableServiceLinks', 'hostname',
          'dnsPolicy', 'dnsConfig', 'securityContext', 'runtimeClassName', 'nodeSelector', 'affinity',
          'topologySpreadConstraints', 'schedulerName', 'schedulingGates', 'priority', 'priorityClassName',
          'preemptionPolicy', 'tolerations', 'overhead', 'activeDeadlineSeconds', 'imagePullSecrets',
          'serviceAccount', 'serviceAccountName'] || (field == 'nodeName' && request.operation == 'UPDATE'))
    - message: a box's pod has no token, never restarts, and is not one of the system's
      expression: >-
        variables.spec.?automountServiceAccountToken == optional.of(false) &&
        variables.spec.restartPolicy == 'Never' &&
        !variables.spec.?priorityClassName.orValue('').startsWith('system-') &&
        variables.spec.?tolerations.orValue([]).all(t,
          t.?key.orValue('') != '' && !t.key.startsWith('node-role.kubernetes.io/'))
    - message: a box's pod asks for no further network
      expression: >-
        request.operation == 'UPDATE' || object.metadata.?annotations.orValue({}).all(key,
          !key.endsWith('cni.cncf.io/networks') && !key.endsWith('multus-cni.io/default-network'))
    - message: a box's volumes are empty folders and claims
      expression: >-
        variables.spec.?volumes.orValue([]).all(v, v.all(field, field in ['name', 'emptyDir', 'persistentVolumeClaim']))
    - message: a box's pod has the default seccomp profile, and no other security setting but its volumes' group
      expression: >-
        variables.spec.securityContext.all(field, field in ['fsGroup', 'fsGroupChangePolicy', 'seccompProfile']) &&
        variables.spec.securityContext.?seccompProfile.type == optional.of('RuntimeDefault')
    - message: a box's containers have no variable, port, probe, hook or other field that ralph-box does not set
      expression: >-
        variables.all.all(c,
          c.all(field, field in ['name', 'image', 'imagePullPolicy', 'command', 'workingDir', 'resources',
            'securityContext', 'volumeMounts', 'terminationMessagePath', 'terminationMessagePolicy']) &&
          c.?volumeMounts.orValue([]).all(m, m.all(field, field in ['name', 'mountPath', 'subPath', 'readOnly'])))
    - message: a box's containers are unprivileged, and drop every capability
      expression: >-
        variables.all.all(c, has(c.securityContext) &&
          c.securityContext.all(field, field in ['runAsUser', 'runAsGroup', 'runAsNonRoot',
            'allowPrivilegeEscalation', 'capabilities']) &&
          c.securityContext.?allowPrivilegeEscalation == optional.of(false) &&
          c.securityContext.?capabilities.drop == optional.of(['ALL']))
    - message: only the seal runs as root, and it has only NET_ADMIN
      expression: >-
        variables.all.all(c, c.name == 'seal' ?
          c.?securityContext.capabilities.add == optional.of(['NET_ADMIN']) :
          c.?securityContext.runAsNonRoot == optional.of(true) && !c.?securityContext.capabilities.add.hasValue())
    - message: a box's pod takes the guest, is sealed by it, and then runs only the guest
      expression: >-
        variables.init.map(c, c.name) == ['lay', 'seal'] &&
        variables.init[0].?command == optional.of(['sh', '-c',
          'i=0; until [ -e /ralph-box/laid ]; do i=$((i+1)); [ $i -lt 600 ] || exit 125; sleep 0.1; done']) &&
        variables.init[1].?command == optional.of(['/ralph-box/guest', 'pod', 'seal']) &&
        variables.spec.containers.all(c, c.?command.orValue([]) in [
          ['/ralph-box/guest', 'pod', 'hold'], ['/ralph-box/guest', 'pod', 'serve', string(c.name)]])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ralph-box-jobs
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [jobs]
  validations:
    - message: a job here is a lease, which runs no pod, has a deadline, and is removed at it
      expression: >-
        object.spec.?parallelism == optional.of(0) && has(object.spec.activeDeadlineSeconds) &&
        object.spec.?ttlSecondsAfterFinished == optional.of(0) && !object.spec.?suspend.orValue(false) &&
        !has(object.spec.managedBy)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ralph-box-claims
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [persistentvolumeclaims]
  validations:
    - message: a claim here is for a new, empty volume
      expression: dyn(object.spec).all(field, field in ['accessModes', 'resources', 'storageClassName', 'volumeMode'])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ralph-box-pods
spec:
  policyName: ralph-box-pods
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions: [{key: ralph-box.boxes, operator: Exists}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ralph-box-jobs
spec:
  policyName: ralph-box-jobs
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions: [{key: ralph-box.boxes, operator: Exists}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ralph-box-claims
spec:
  policyName: ralph-box-claims
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions: [{key: ralph-box.boxes, operator: Exists}]
---
apiVersion: v1
kind: Namespace
metadata:
  name: ralph-box
  labels:
    ralph-box.boxes: "true"
    # No stricter level allows the seal its NET_ADMIN. The policies above stand in.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ralph-box
  namespace: ralph-box
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, list, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, patch, delete]
