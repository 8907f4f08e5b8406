# These bind every identity, administrators included, and stay with their buckets when the stack is removed.
Resources:
  RawBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: MakesRawBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref RawBucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - &tlsOnly
            Sid: TlsOnly
            Effect: Deny
            Principal: '*'
            Action: s3:*
            Condition: { Bool: { 'aws:SecureTransport': 'false' } }
            Resource: [!GetAtt RawBucket.Arn, !Sub '${RawBucket.Arn}/*']
          # A plain delete only adds a marker, which overwriting jobs and upload-then-rename need.
          - Sid: KeepEveryDelivery
            Effect: Deny
            Principal: '*'
            Action: s3:DeleteObjectVersion
            Resource: !Sub '${RawBucket.Arn}/*'
          # An upload that names no encryption gets the stack's key. These four refuse every way to name another.
          - !If
            - EnforcesKey
            - &noOtherAlgorithm
              Sid: NoOtherAlgorithm
              <<: &refuseUpload { Effect: Deny, Principal: '*', Action: s3:PutObject }
              Resource: !Sub '${RawBucket.Arn}/*'
              Condition:
                'Null': { 's3:x-amz-server-side-encryption': 'false' }
                StringNotEquals: { 's3:x-amz-server-side-encryption': 'aws:kms' }
            - !Ref AWS::NoValue
          - !If
            - EnforcesKey
            - &noOtherKey
              Sid: NoOtherKey
              <<: *refuseUpload
              Resource: !Sub '${RawBucket.Arn}/*'
              Condition:
                'Null': { 's3:x-amz-server-side-encryption-aws-kms-key-id': 'false' }
                ArnNotEquals: { 's3:x-amz-server-side-encryption-aws-kms-key-id': '${self:custom.refs.key}' }
            - !Ref AWS::NoValue
          - !If
            - EnforcesKey
            # Asking for KMS without naming a key means AWS's own key, and not the bucket's.
            - &noAwsKey
              Sid: NoAwsKey
              <<: *refuseUpload
              Resource: !Sub '${RawBucket.Arn}/*'
              Condition:
                'Null': { 's3:x-amz-server-side-encryption-aws-kms-key-id': 'true' }
                StringEquals: { 's3:x-amz-server-side-encryption': 'aws:kms' }
            - !Ref AWS::NoValue
          - !If
            - EnforcesKey
            - &noSendersKey
              Sid: NoSendersKey
              <<: *refuseUpload
              Resource: !Sub '${RawBucket.Arn}/*'
              Condition:
                'Null': { 's3:x-amz-server-side-encryption-customer-algorithm': 'false' }
            - !Ref AWS::NoValue

  QuarantineBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref QuarantineBucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - <<: *tlsOnly
            Resource: [!GetAtt QuarantineBucket.Arn, !Sub '${QuarantineBucket.Arn}/*']
          - !If [EnforcesKey, { <<: *noOtherAlgorithm, Resource: !Sub '${QuarantineBucket.Arn}/*' }, !Ref AWS::NoValue]
          - !If [EnforcesKey, { <<: *noOtherKey, Resource: !Sub '${QuarantineBucket.Arn}/*' }, !Ref AWS::NoValue]
          - !If [EnforcesKey, { <<: *noAwsKey, Resource: !Sub '${QuarantineBucket.Arn}/*' }, !Ref AWS::NoValue]
          - !If [EnforcesKey, { <<: *noSendersKey, Resource: !Sub '${QuarantineBucket.Arn}/*' }, !Ref AWS::NoValue]

  LakeBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref LakeBucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - <<: *tlsOnly
            Resource: [!GetAtt LakeBucket.Arn, !Sub '${LakeBucket.Arn}/*']
          - !If [EnforcesKey, { <<: *noOtherAlgorithm, Resource: !Sub '${LakeBucket.Arn}/*' }, !Ref AWS::NoValue]
          - !If [EnforcesKey, { <<: *noOtherKey, Resource: !Sub '${LakeBucket.Arn}/*' }, !Ref AWS::NoValue]
          - !If [EnforcesKey, { <<: *noAwsKey, Resource: !Sub '${LakeBucket.Arn}/*' }, !Ref AWS::NoValue]
          - !If [EnforcesKey, { <<: *noSendersKey, Resource: !Sub '${LakeBucket.Arn}/*' }, !Ref AWS::NoValue]
          - Sid: KeepDeletionsReversible
            Effect: Deny
            Principal: '*'
            Action: s3:DeleteObjectVersion
            Resource: !Sub '${LakeBucket.Arn}/*'
          - Sid: OnlyUpkeepDeletesTableFiles
            Effect: Deny
            Principal: '*'
            Action: s3:DeleteObject
            NotResource: ${self:custom.iam.mirrorFiles}
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: !GetAtt MaintainRole.Arn

  AccessLogBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref AccessLogBucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - <<: *tlsOnly
            Resource: [!GetAtt AccessLogBucket.Arn, !Sub '${AccessLogBucket.Arn}/*']
          - Sid: DeliverAccessLogs
            Effect: Allow
            Principal: { Service: logging.s3.amazonaws.com }
            Action: s3:PutObject
            Resource: !Sub '${AccessLogBucket.Arn}/*'
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
