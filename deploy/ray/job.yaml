# `unicap dataset` on a cluster that KubeRay makes for it and then removes. See docs/datasets.md.
# Set the source and --out, the image (from the Dockerfile here) and the number of workers. The Secret
# unicap-storage holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, for another store, AWS_ENDPOINT_URL.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: unicap-dataset
spec:
  entrypoint: unicap dataset 's3://pictures/shards/*.tar' --out s3://pictures/captions --ray auto --device cuda
  # A second try does only the missing shards. After failed rows alone it has nothing to do, and succeeds.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # It runs the driver, which writes the results, and no model.
        disable-usage-stats: "true"
      template:
        spec:
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext: &pod-security
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: head
              image: unicap-ray
              envFrom: &storage
                - secretRef:
                    name: unicap-storage
                    optional: true
              resources:
                limits: {cpu: "2", memory: 8Gi}
              securityContext: &container-security
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            enableServiceLinks: false
            automountServiceAccountToken: false
            securityContext: *pod-security
            containers:
              - name: worker
                image: unicap-ray
                envFrom: *storage
                resources:
                  limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
                securityContext: *container-security
