# A command with --stage finds the stack's resources and settings here.
Outputs:
  CatalogUrl: { Value: !GetAtt HttpApi.ApiEndpoint }
  RawBucket: { Value: '${self:custom.refs.rawBucket}' }
  QuarantineBucket: { Value: !Ref QuarantineBucket }
  LakeBucket: { Value: !Ref LakeBucket }
  AccessLogBucket: { Value: !Ref AccessLogBucket }
  IngestQueue: { Value: !Ref IngestQueue }
  DeadLetterQueue: { Value: !Ref DeadLetterQueue }
  WakeUpQueue: { Value: !Ref WakeUpQueue }
  MirrorQueue: { Value: !Ref MirrorQueue }
  CatalogTable: { Value: !Ref CatalogTable }
  LedgerTable: { Value: !Ref LedgerTable }
  GlueDatabase: { Value: '${param:glueDatabase}' }
  TableBucketArn: { Condition: HasTableBucket, Value: !GetAtt TableBucket.TableBucketARN }
  # Lake Formation's grants name it.
  MirrorRole: { Value: !GetAtt MirrorRole.Arn }
  AlertTopic: { Value: !Ref AlertTopic }
  AlarmTopic: { Value: !Ref AlarmTopic }
  Dashboard: { Value: !Ref Dashboard }
  ReaderPolicy: { Value: !Ref ReaderPolicy }
  OperatorPolicy: { Value: !Ref OperatorPolicy }
  VendorPolicy: { Value: !Ref VendorPolicy }
  MaxReceives: { Value: '${self:provider.environment.LAKEGATE_MAX_RECEIVES}' }
  RetryBaseSeconds: { Value: '${self:provider.environment.LAKEGATE_RETRY_BASE_SECONDS}' }
  GraceSeconds: { Value: '${self:provider.environment.LAKEGATE_GRACE_SECONDS}' }
