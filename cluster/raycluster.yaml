# A long-running cluster for `factsum submit`. Its workers scale from zero.
# Set the image, and create the Secret factsum-s3 first: see docs/clusters.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: factsum
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # The head runs drivers only. Keep it off spot instances.
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: ray-head
            image: &image my-registry/factsum
            envFrom: &keys
              - secretRef: {name: factsum-s3}
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 50
      rayStartParams: {}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: ray-worker
              image: *image
              envFrom: *keys
              resources:
                requests: {cpu: "7", memory: 24Gi}
                limits: {cpu: "7", memory: 24Gi}
    - groupName: gpu
      labels: {factsum/node-type: gpu} # Keeps CPU jobs from starting these nodes.
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          restartPolicy: Never
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: ray-worker
              image: *image
              envFrom: *keys
              resources:
                requests: {cpu: "7", memory: 24Gi, nvidia.com/gpu: "1"}
                limits: {cpu: "7", memory: 24Gi, nvidia.com/gpu: "1"}
