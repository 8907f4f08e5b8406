# These bind every identity, administrators included, and stay with their buckets when the stack is removed.
Resources:
  RawBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: MakesRawBucket
    DeletionPolicy: RetainExceptOnCreate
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

  QuarantineBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    Properties:
      Bucket: !Ref QuarantineBucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - <<: *tlsOnly
            Resource: [!GetAtt QuarantineBucket.Arn, !Sub '${QuarantineBucket.Arn}/*']

  LakeBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    Properties:
      Bucket: !Ref LakeBucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - <<: *tlsOnly
            Resource: [!GetAtt LakeBucket.Arn, !Sub '${LakeBucket.Arn}/*']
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
