- op: replace
  path: /spec/template/spec/initContainers/0/args
  value: [export, /models]
# An engine runs only on the kind of GPU that built it, so each pod builds and checks its own.
- op: add
  path: /spec/template/spec/initContainers/-
  value:
    name: engines
    image: nvcr.io/nvidia/tritonserver:26.09-py3
    args: [python3, /models/build_engines.py]
    resources:
      limits:
        nvidia.com/gpu: 1
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
    volumeMounts:
      - {name: models, mountPath: /models}
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --model-config-name=tensorrt
- op: add
  path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu
  value: 1
- op: add
  path: /spec/template/spec/tolerations
  value:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
# The old pod gives up its GPU first. A new one beside it would wait for ever where no GPU is spare.
- op: replace
  path: /spec/strategy/rollingUpdate
  value: {maxSurge: 0, maxUnavailable: 1}
# Building the engines can outlast the default ten minutes.
- op: add
  path: /spec/progressDeadlineSeconds
  value: 1800
