# Policies to attach to the roles of people, engines and vendors.
Resources:
  ReaderPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Reads the tables, with the command line or an engine.
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - ${self:custom.iam.findStack}
          - ${self:custom.iam.readLake}
          - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt LakeBucket.Arn }
          - ${self:custom.iam.readPointers}
          # Iceberg's DynamoDB catalog describes the table as it starts, and finds the namespaces in it.
          - { Effect: Allow, Action: [dynamodb:DescribeTable, dynamodb:Query], Resource: !GetAtt CatalogTable.Arn }
          - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${CatalogTable.Arn}/index/*' }
          - { Effect: Allow, Action: dynamodb:Query, Resource: !GetAtt LedgerTable.Arn }
          - Effect: Allow
            Action: [glue:GetDatabase, glue:GetDatabases, glue:GetTable, glue:GetTables, glue:GetPartitions]
            Resource: '${self:custom.iam.glueTables}'
          - Effect: Allow
            Action: execute-api:Invoke
            Resource: !Sub 'arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*'
          - ${self:custom.iam.readWithKey}

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Runs the commands. It cannot delete raw objects or table files.
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - ${self:custom.iam.findStack}
          - ${self:custom.iam.readRaw}
          - ${self:custom.iam.readLake}
          - { Effect: Allow, Action: s3:GetObject, Resource: !Sub '${QuarantineBucket.Arn}/*' }
          - Effect: Allow
            Action: s3:ListBucket
            Resource: ['${self:custom.refs.rawBucketArn}', !GetAtt QuarantineBucket.Arn, !GetAtt LakeBucket.Arn]
          - { Effect: Allow, Action: s3:ListBucketVersions, Resource: '${self:custom.refs.rawBucketArn}' }
          # "drop" uploads as a vendor does, and "load" does the work of validate and commit.
          - Effect: Allow
            Action: [s3:PutObject, s3:AbortMultipartUpload]
            Resource: ['${self:custom.refs.rawObjects}', !Sub '${QuarantineBucket.Arn}/*', !Sub '${LakeBucket.Arn}/*']
          - { Effect: Allow, Action: s3:DeleteObject, Resource: '${self:custom.iam.mirrorFiles}' }
          # "table erase", and a contract that comes to protect a column, delete the copies of quarantined files.
          - { Effect: Allow, Action: s3:DeleteObject, Resource: !Sub '${QuarantineBucket.Arn}/*/file/*' }
          - Effect: Allow
            Action: [glue:GetTable, glue:CreateTable, glue:UpdateTable, glue:DeleteTable]
            Resource: '${self:custom.iam.glueTables}'
          - ${self:custom.iam.createTables}
          - ${self:custom.iam.writeTables}
          # "table mirror --remove s3tables"
          - !If
            - HasTableBucket
            - { Effect: Allow, Action: s3tables:DeleteTable, Resource: !Sub '${TableBucket.TableBucketARN}/table/*' }
            - !Ref AWS::NoValue
          - ${self:custom.iam.useKeyForTables}
          - { Effect: Allow, Action: '${self:custom.iam.consumeActions}', Resource: !GetAtt DeadLetterQueue.Arn }
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt IngestQueue.Arn, !GetAtt WakeUpQueue.Arn, !GetAtt MirrorQueue.Arn]
          - Effect: Allow
            Action: sqs:GetQueueAttributes
            Resource: [!GetAtt IngestQueue.Arn, !GetAtt WakeUpQueue.Arn]
          # "load" and the excerpts of "quarantine show" decrypt files. The first hashed column or erasure makes the hash key.
          - Effect: Allow
            Action: [secretsmanager:CreateSecret, secretsmanager:PutSecretValue, secretsmanager:GetSecretValue]
            Resource: ${self:custom.iam.secrets}
          - ${self:custom.iam.swapPointers}
          - ${self:custom.iam.checkPointers}
          - ${self:custom.iam.keepLedger}
          - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${LedgerTable.Arn}/index/*' }
          - ${self:custom.iam.useKey}
          - ${self:custom.iam.useRawBucketKey}

  VendorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Uploads under the prefix in the identity's lakegate-prefix tag, and nowhere without that tag.
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          # A rename is a copy and a delete, and a job that overwrites a folder lists it first. Old versions stay out of reach.
          # The IAM variable is in two pieces, or serverless would take it for one of its own.
          - Effect: Allow
            Action: [s3:PutObject, s3:AbortMultipartUpload, s3:GetObject, s3:DeleteObject]
            Resource: !Join ['', ['${self:custom.refs.rawBucketArn}', '/$', '{aws:PrincipalTag/lakegate-prefix}/*']]
          - Effect: Allow
            Action: s3:ListBucket
            Resource: ${self:custom.refs.rawBucketArn}
            Condition: { StringLike: { 's3:prefix': !Join ['', ['$', '{aws:PrincipalTag/lakegate-prefix}/*']] } }
          - ${self:custom.iam.useKey}
          - ${self:custom.iam.useRawBucketKey}
