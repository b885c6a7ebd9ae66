# Every night, refit on the last 90 days. Only the new files are read, so one pod is enough.
# Set the image and the three URLs, and put the store's settings in a secret:
#   kubectl create secret generic dbn-storage --from-env-file=storage.env
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dbn-nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 21600
      backoffLimit: 3
      podFailurePolicy:
        rules:
          # Status 2 means that the input is wrong, so a retry is useless.
          - action: FailJob
            onExitCodes: {containerName: dbn, operator: In, values: [2]}
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: dbn
              image: registry.example.com/dbn:0.1.0
              command: [sh, -c]
              args:
                - >-
                  exec dbn fit s3://lake/events --graph s3://lake/graph.csv --out s3://lake/model
                  --filter "day>=$(date -u -d '90 days ago' +%F)" --incremental --keep-runs 30
              env: [{name: DASK_NUM_WORKERS, value: "4"}]
              envFrom: [{secretRef: {name: dbn-storage}}]
              resources:
                requests: {cpu: "4", memory: 4Gi}
                limits: {memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
