Resources:
  RawBucket:
    Type: AWS::S3::Bucket
    Condition: MakesRawBucket
    # Its name is fixed, so one that a failed first deployment left behind would block the next.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    # S3 tests the notification when it is made, and must be allowed to by then.
    DependsOn: IngestQueuePolicy
    Properties:
      BucketName: ${self:custom.refs.ownRawBucketName}
      <<: &private
        PublicAccessBlockConfiguration:
          { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
        OwnershipControls: { Rules: [{ ObjectOwnership: BucketOwnerEnforced }] }
        VersioningConfiguration: { Status: Enabled }
      BucketEncryption: &encryption
        ServerSideEncryptionConfiguration:
          - !If
            - HasKey
            - BucketKeyEnabled: true
              ServerSideEncryptionByDefault: { SSEAlgorithm: 'aws:kms', KMSMasterKeyID: '${self:custom.refs.key}' }
            - ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 }
      LoggingConfiguration: { DestinationBucketName: !Ref AccessLogBucket, LogFilePrefix: raw/ }
      ObjectLockEnabled: !If [LocksRawBucket, true, !Ref AWS::NoValue]
      ObjectLockConfiguration: !If
        - LocksRawBucket
        - ObjectLockEnabled: Enabled
          Rule: { DefaultRetention: { Mode: '${param:objectLockMode}', Days: '${param:objectLockDays}' } }
        - !Ref AWS::NoValue
      LifecycleConfiguration:
        Rules:
          - &abortUploads
            Id: abort-unfinished-uploads
            Status: Enabled
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 7 }
          # Every version is a delivery that may be replayed. So none expires, and this class needs no restore.
          - Id: tier-old-files
            Status: Enabled
            Transitions: [{ StorageClass: GLACIER_IR, TransitionInDays: '${param:rawTierDays}' }]
            NoncurrentVersionTransitions: [{ StorageClass: GLACIER_IR, TransitionInDays: '${param:rawTierDays}' }]
      NotificationConfiguration:
        QueueConfigurations:
          - Event: s3:ObjectCreated:*
            Queue: !GetAtt IngestQueue.Arn

  QuarantineBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      <<: *private
      BucketEncryption: *encryption
      LoggingConfiguration: { DestinationBucketName: !Ref AccessLogBucket, LogFilePrefix: quarantine/ }
      LifecycleConfiguration: &expireDeleted
        Rules:
          - *abortUploads
          # Only what was deleted or overwritten, and not before DynamoDB's 35 days of point-in-time recovery are over.
          - Id: expire-old-versions
            Status: Enabled
            NoncurrentVersionExpiration: { NoncurrentDays: 36 }
            ExpiredObjectDeleteMarker: true

  LakeBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      <<: *private
      BucketEncryption: *encryption
      LoggingConfiguration: { DestinationBucketName: !Ref AccessLogBucket, LogFilePrefix: lake/ }
      LifecycleConfiguration: *expireDeleted

  AccessLogBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      <<: *private
      # S3 does not deliver access logs under a KMS key.
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      LifecycleConfiguration:
        Rules:
          - *abortUploads
          - Id: expire-old-logs
            Status: Enabled
            ExpirationInDays: ${param:accessLogDays}
            NoncurrentVersionExpiration: { NoncurrentDays: 1 }

  # For "publish: [s3tables]".
  TableBucket:
    Type: AWS::S3Tables::TableBucket
    Condition: HasTableBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableBucketName: ${self:custom.refs.tableBucketName}
      EncryptionConfiguration: !If
        - HasKey
        - { SSEAlgorithm: 'aws:kms', KMSKeyArn: '${self:custom.refs.key}' }
        - { SSEAlgorithm: AES256 }
      # The mirror cannot delete a file, so only this takes away those that no snapshot lists.
      UnreferencedFileRemoval: { Status: Enabled, UnreferencedDays: 3, NoncurrentDays: 10 }
  TableNamespace:
    Type: AWS::S3Tables::Namespace
    Condition: HasTableBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableBucketARN: !GetAtt TableBucket.TableBucketARN
      Namespace: lake
