service: lakegate
frameworkVersion: '4'
configValidationMode: error

plugins:
  - serverless-offline

# Each is described in docs/deploy.md. To change one for a stage, add a block named for the stage beside "default".
params:
  default:
    kmsKey: ''
    enforceKey: true
    objectLockDays: 0
    objectLockMode: GOVERNANCE
    rawBucket: ''
    rawBucketKey: ''
    rawTierDays: 90
    alertEmail: ''
    alertWebhook: ''
    alertValues: false
    glueDatabase: lakegate_${sls:stage}
    createGlueDatabases: true
    tableBucket: ''
    datasetMetrics: true
    validateConcurrency: 50
    retryBaseSeconds: 15
    graceSeconds: 86400
    logDays: 30
    accessLogDays: 365

custom:
  maxReceives: 5
  # The local stack has a scheduler of its own, and turns off that of serverless-offline with this.
  schedulesEnabled: ${strToBool(${env:LAKEGATE_SCHEDULES_ENABLED, 'true'})}
  refs: ${file(stack/references.yml)}
  iam: ${file(stack/statements.yml)}

provider:
  name: aws
  # The name by which --stage finds the stack.
  stackName: lakegate-${sls:stage}
  runtime: nodejs24.x
  architecture: arm64
  region: ${opt:region, 'us-east-1'}
  # One whole vCPU.
  memorySize: 1769
  logRetentionInDays: ${param:logDays}
  logs: { httpApi: true }
  deploymentBucket: { blockPublicAccess: true }
  versionFunctions: false
  # serverless-offline cannot resolve a reference, so the local stack gives these values as environment variables.
  environment:
    LAKEGATE_STAGE: ${sls:stage}
    LAKEGATE_RAW_BUCKET: ${env:LAKEGATE_RAW_BUCKET, self:custom.refs.rawBucket}
    LAKEGATE_QUARANTINE_BUCKET: ${env:LAKEGATE_QUARANTINE_BUCKET, self:custom.refs.quarantineBucket}
    LAKEGATE_LAKE_BUCKET: ${env:LAKEGATE_LAKE_BUCKET, self:custom.refs.lakeBucket}
    LAKEGATE_INGEST_QUEUE: ${env:LAKEGATE_INGEST_QUEUE, self:custom.refs.ingestQueue}
    LAKEGATE_DEAD_LETTER_QUEUE: ${env:LAKEGATE_DEAD_LETTER_QUEUE, self:custom.refs.deadLetterQueue}
    LAKEGATE_WAKE_UP_QUEUE: ${env:LAKEGATE_WAKE_UP_QUEUE, self:custom.refs.wakeUpQueue}
    LAKEGATE_MIRROR_QUEUE: ${env:LAKEGATE_MIRROR_QUEUE, self:custom.refs.mirrorQueue}
    LAKEGATE_GLUE_DATABASE: ${param:glueDatabase}
    LAKEGATE_CATALOG_TABLE: ${env:LAKEGATE_CATALOG_TABLE, self:custom.refs.catalogTable}
    LAKEGATE_LEDGER_TABLE: ${env:LAKEGATE_LEDGER_TABLE, self:custom.refs.ledgerTable}
    LAKEGATE_MAX_RECEIVES: '${self:custom.maxReceives}'
    LAKEGATE_RETRY_BASE_SECONDS: ${env:LAKEGATE_RETRY_BASE_SECONDS, param:retryBaseSeconds}
    LAKEGATE_GRACE_SECONDS: ${env:LAKEGATE_GRACE_SECONDS, param:graceSeconds}
    LAKEGATE_DATASET_METRICS: ${param:datasetMetrics}

# Each function is the one bundle that "npm run build" makes of its file in functions/.
package:
  individually: true
  excludeDevDependencies: false
  patterns: ['!**']

functions:
  validate:
    handler: dist/functions/validate.handler
    package: { patterns: [dist/functions/validate.mjs] }
    role: ValidateRole
    timeout: 900
    ephemeralStorageSize: 10240
    events:
      - sqs:
          arn: !GetAtt IngestQueue.Arn
          batchSize: 1
          # Reserved concurrency would throttle instead, and each throttle would use up one of a message's receives.
          maximumConcurrency: ${param:validateConcurrency}
          functionResponseType: ReportBatchItemFailures
  commit:
    handler: dist/functions/commit.handler
    package: { patterns: [dist/functions/commit.mjs] }
    role: CommitRole
    # An upsert or a correction rewrites table files, and can be as much work as validating.
    timeout: 900
    ephemeralStorageSize: 10240
    events:
      - sqs:
          arn: !GetAtt WakeUpQueue.Arn
          batchSize: 10
          maximumConcurrency: 5
          functionResponseType: ReportBatchItemFailures
  mirror:
    handler: dist/functions/mirror.handler
    package: { patterns: [dist/functions/mirror.mjs] }
    role: MirrorRole
    timeout: 300
    environment:
      LAKEGATE_TABLE_BUCKET_ARN: ${env:LAKEGATE_TABLE_BUCKET_ARN, self:custom.refs.tableBucket}
    events:
      - sqs:
          arn: !GetAtt MirrorQueue.Arn
          batchSize: 10
          maximumConcurrency: 5
          functionResponseType: ReportBatchItemFailures
  maintain:
    handler: dist/functions/maintain.handler
    package: { patterns: [dist/functions/maintain.mjs] }
    role: MaintainRole
    timeout: 900
    ephemeralStorageSize: 10240
    # The next run is the retry.
    maximumRetryAttempts: 0
    events:
      - schedule: { rate: rate(60 minutes), enabled: '${self:custom.schedulesEnabled}' }
  sweep:
    handler: dist/functions/sweep.handler
    package: { patterns: [dist/functions/sweep.mjs] }
    role: SweepRole
    # It spends its time waiting for requests.
    memorySize: 512
    timeout: 240
    maximumRetryAttempts: 0
    events:
      - schedule: { rate: rate(5 minutes), enabled: '${self:custom.schedulesEnabled}' }
  alert:
    handler: dist/functions/alert.handler
    package: { patterns: [dist/functions/alert.mjs] }
    role: AlertRole
    memorySize: 512
    # Shorter than its schedule, so that runs do not overlap.
    timeout: 55
    maximumRetryAttempts: 0
    environment:
      LAKEGATE_ALERT_TOPIC: ${env:LAKEGATE_ALERT_TOPIC, self:custom.refs.alertTopic}
      LAKEGATE_ALERT_WEBHOOK_URL: ${env:LAKEGATE_ALERT_WEBHOOK_URL, param:alertWebhook}
      LAKEGATE_ALERT_VALUES: ${env:LAKEGATE_ALERT_VALUES, param:alertValues}
    events:
      - schedule: { rate: rate(1 minute), enabled: '${self:custom.schedulesEnabled}' }
  api:
    handler: dist/functions/api.handler
    package: { patterns: [dist/functions/api.mjs] }
    role: ApiRole
    memorySize: 512
    # API Gateway waits 30 s.
    timeout: 29
    events:
      # Any method, so that a write gets the catalog's own refusal. Callers need execute-api:Invoke.
      - httpApi: { method: '*', path: '/v1/{proxy+}', authorizer: { type: aws_iam } }

resources:
  - ${file(stack/conditions.yml)}
  - ${file(stack/key.yml)}
  - ${file(stack/buckets.yml)}
  - ${file(stack/bucket-policies.yml)}
  - ${file(stack/queues.yml)}
  - ${file(stack/existing-bucket.yml)}
  - ${file(stack/tables.yml)}
  - ${file(stack/glue.yml)}
  - ${file(stack/optional-glue.yml)}
  - ${file(stack/topics.yml)}
  - ${file(stack/alarms.yml)}
  - ${file(stack/dashboard.yml)}
  - ${file(stack/roles.yml)}
  - ${file(stack/access.yml)}
  - ${file(stack/outputs.yml)}
