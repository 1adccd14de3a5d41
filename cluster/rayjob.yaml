# One job on a dedicated cluster, which is deleted afterwards. It runs the image's factsum.
# Set the image and the command, and create the Secret factsum-s3 first: see docs/clusters.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: factsum-summarize # At most 47 characters.
spec:
  entrypoint: factsum summarize s3://my-bucket/articles -o s3://my-bucket/summaries
  backoffLimit: 2 # The same command resumes, so the job survives the loss of its head.
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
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
        replicas: 1
        minReplicas: 1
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
      - groupName: gpu # Started only if the command has --gpus N.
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
