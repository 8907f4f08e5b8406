Resources:
  DataKey:
    Type: AWS::KMS::Key
    Condition: MakesKey
    # Without it the retained data could not be read.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub 'The data of ${AWS::StackName}'
      EnableKeyRotation: true
      KeyPolicy:
        Version: '2012-10-17'
        Statement:
          - Sid: LetIamPoliciesDecide
            Effect: Allow
            Principal: { AWS: !Sub 'arn:${AWS::Partition}:iam::${AWS::AccountId}:root' }
            Action: kms:*
            Resource: '*'
          # S3 or EventBridge sends to the ingest queue, and CloudWatch to the alarm topic.
          - Sid: LetServicesSend
            Effect: Allow
            Principal: { Service: [s3.amazonaws.com, events.amazonaws.com, cloudwatch.amazonaws.com] }
            Action: [kms:GenerateDataKey*, kms:Decrypt]
            Resource: '*'
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
          # S3 Tables creates no table under a key that its maintenance cannot use.
          - !If
            - HasTableBucket
            - Sid: LetTablesBeMaintained
              Effect: Allow
              Principal: { Service: maintenance.s3tables.amazonaws.com }
              Action: [kms:GenerateDataKey, kms:Decrypt]
              Resource: '*'
              Condition: ${self:custom.iam.forTables}
            - !Ref AWS::NoValue
