# What roles and policies are made of: custom.iam in serverless.yml.

lambdaTrust:
  Version: '2012-10-17'
  Statement:
    - Effect: Allow
      Principal: { Service: lambda.amazonaws.com }
      Action: sts:AssumeRole
logActions: [logs:CreateLogStream, logs:PutLogEvents]
consumeActions: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]

mirrorFiles: [!Sub '${LakeBucket.Arn}/*/_delta_log/*', !Sub '${LakeBucket.Arn}/_hudi/*']
glueTables:
  - !Sub 'arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog'
  - !Sub 'arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${param:glueDatabase}'
  - !Sub 'arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${param:glueDatabase}/*'
  - !Sub 'arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${param:glueDatabase}_delta'
  - !Sub 'arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${param:glueDatabase}_delta/*'
  - !Sub 'arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${param:glueDatabase}_hudi'
  - !Sub 'arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${param:glueDatabase}_hudi/*'

readRaw: { Effect: Allow, Action: [s3:GetObject, s3:GetObjectVersion], Resource: '${self:custom.refs.rawObjects}' }
readLake: { Effect: Allow, Action: s3:GetObject, Resource: !Sub '${LakeBucket.Arn}/*' }
readPointers: { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt CatalogTable.Arn }
swapPointers: { Effect: Allow, Action: [dynamodb:GetItem, dynamodb:PutItem], Resource: !GetAtt CatalogTable.Arn }
checkPointers: { Effect: Allow, Action: dynamodb:ConditionCheckItem, Resource: !GetAtt CatalogTable.Arn }
keepLedger:
  Effect: Allow
  Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
  Resource: !GetAtt LedgerTable.Arn
secrets: !Sub 'arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*'
findStack: { Effect: Allow, Action: cloudformation:DescribeStacks, Resource: !Ref AWS::StackId }

# The key serves only through the services that hold the data, so these grant nothing beyond the other statements.
useKey: !If
  - HasKey
  - &useKey
    Effect: Allow
    Action: [kms:Decrypt, kms:GenerateDataKey]
    Resource: ${self:custom.refs.key}
    Condition:
      StringEquals:
        kms:ViaService:
          - !Sub 's3.${AWS::Region}.amazonaws.com'
          - !Sub 'sqs.${AWS::Region}.amazonaws.com'
          - !Sub 'sns.${AWS::Region}.amazonaws.com'
          - !Sub 'dynamodb.${AWS::Region}.amazonaws.com'
  - !Ref AWS::NoValue
readWithKey: !If [HasKey, { <<: *useKey, Action: kms:Decrypt }, !Ref AWS::NoValue]
useRawBucketKey: !If [HasRawBucketKey, { <<: *useKey, Resource: '${self:custom.refs.rawBucketKey}' }, !Ref AWS::NoValue]
readWithRawBucketKey: !If
  - HasRawBucketKey
  - { <<: *useKey, Action: kms:Decrypt, Resource: '${self:custom.refs.rawBucketKey}' }
  - !Ref AWS::NoValue

# S3 Tables. A table's ARN has its id and not its name, so these cover every table in the stack's table bucket.
createTables: !If
  - HasTableBucket
  - { Effect: Allow, Action: s3tables:CreateTable, Resource: !GetAtt TableBucket.TableBucketARN }
  - !Ref AWS::NoValue
writeTables: !If
  - HasTableBucket
  - Effect: Allow
    Action:
      - s3tables:GetTableMetadataLocation
      - s3tables:UpdateTableMetadataLocation
      - s3tables:GetTableData
      - s3tables:PutTableData
      - s3tables:PutTableMaintenanceConfiguration
    Resource: !Sub '${TableBucket.TableBucketARN}/table/*'
  - !Ref AWS::NoValue
forTables:
  StringLike:
    kms:EncryptionContext:aws:s3:arn: !Sub 'arn:${AWS::Partition}:s3tables:${AWS::Region}:${AWS::AccountId}:bucket/${AWS::StackName}-tables/*'
useKeyForTables: !If
  - HasTableBucket
  - !If [HasKey, { <<: *useKey, Condition: '${self:custom.iam.forTables}' }, !Ref AWS::NoValue]
  - !Ref AWS::NoValue
