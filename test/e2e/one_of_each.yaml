# One object of every built-in kind that can be both created and listed, and a custom one.
{apiVersion: v1, kind: Namespace, metadata: {name: each}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets, shortNames: [gd, po], categories: [all]}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      additionalPrinterColumns:
        - {name: Note, type: string, jsonPath: .spec.note}
        - {name: Count, type: integer, jsonPath: .spec.count}
        - {name: Detail, type: string, jsonPath: .spec.note, priority: 1}
    - name: v1beta1
      served: true
      storage: false
      deprecated: true
      schema: {openAPIV3Schema: {type: object}}
---
apiVersion: example.com/v1
kind: Gadget
metadata: {name: one, labels: {colour: red}}
spec: {note: "größe <&>", count: 9007199254740993, ratio: 0.1, none: null, empty: {}, list: []}
---
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: two}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {a: "yes", b: "x\ny\n"}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: one}}
---
apiVersion: v1
kind: Event
metadata: {name: one}
involvedObject: {kind: Pod, name: one, namespace: each}
reason: Tested
---
{apiVersion: v1, kind: LimitRange, metadata: {name: one}, spec: {limits: []}}
---
{apiVersion: v1, kind: Node, metadata: {name: one}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: one}
spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: one}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
---
{apiVersion: v1, kind: Pod, metadata: {name: one}, spec: {containers: [{name: c, image: i}]}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: PodTemplate
    metadata: {name: one}
    template: &pod
      metadata: {labels: {app: a}}
      spec: {containers: [{name: c, image: i}]}
  - apiVersion: v1
    kind: ReplicationController
    metadata: {name: one}
    spec: {template: *pod}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: one}
    spec: &workload {selector: {matchLabels: {app: a}}, template: *pod}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: one}, spec: *workload}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: one}, spec: *workload}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: one}, spec: *workload}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: one}
    spec: &job {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: one}
    spec: {schedule: "@daily", jobTemplate: {spec: *job}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: one}}
---
{apiVersion: v1, kind: Secret, metadata: {name: one}, stringData: {a: b}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: one}}
---
{apiVersion: v1, kind: Service, metadata: {name: one}, spec: {ports: [{port: 80}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: one}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: one}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: one}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [none], apiVersions: [v1], operations: [CREATE], resources: [x]}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: one}
spec: {policyName: one, validationActions: [Warn]}
---
{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: one}, revision: 1, data: {a: 1}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: one}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: one}}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: one}
spec:
  signerName: example.com/none
  usages: [client auth]
  request: |
    LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTk1FRUNBUUF3RGpFTU1Bb0dBMVVFQXd3RGIyNWxN
    Q293QlFZREsyVndBeUVBL1VYellqRGx2dm9USXhVYQowVmt5QW1PS3ZtcmlEYXQzVUZROXVSdGxMVEtnQURBRkJnTXJa
    WEFEUVFCeExmRHNxS0pxb2xaS1Z6RXpuUFE5CnE3ei9vWmRwMHhVcEJLOU9LU3hXU1ZPSFgvYVd2d1N5dHRjWHVBSFow
    ZVRZM1lVNnp4aTMzK1ZIa0p6ejJqNEIKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: one}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: one}
addressType: IPv4
endpoints: []
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: one}, spec: {controller: a.io/b}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: one}
spec: {defaultBackend: {service: {name: one, port: {number: 80}}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: one}, spec: {podSelector: {}}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: one}, handler: runc}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {minAvailable: 50%}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "one:with spaces?"}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: one}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: one}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one}, spec: {spec: {}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: one}
spec: {driver: a.io, allNodes: true, pool: {name: p, generation: 1, resourceSliceCount: 1}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: one}, spec: {}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: one}, spec: {drivers: []}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: one}, storageClassName: one}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: one}, provisioner: a.io/b}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: one}
spec: {attacher: a.io, nodeName: one, source: {persistentVolumeName: one}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: one}
driverName: a.io
parameters: {a: b}
