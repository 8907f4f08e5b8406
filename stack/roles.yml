# One role for each function. None can change the raw zone, and only maintain can delete table files.
# A role that only reads by key still needs ListBucket: without it a missing key is a 403, and looks like a fault.
Resources:
  ValidateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ${self:custom.iam.lambdaTrust}
      Policies:
        - PolicyName: validate
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: '${self:custom.iam.logActions}', Resource: !GetAtt ValidateLogGroup.Arn }
              - { Effect: Allow, Action: '${self:custom.iam.consumeActions}', Resource: !GetAtt IngestQueue.Arn }
              # An object that several datasets share is sent to the validators once for each.
              - { Effect: Allow, Action: sqs:SendMessage, Resource: [!GetAtt WakeUpQueue.Arn, !GetAtt IngestQueue.Arn] }
              - ${self:custom.iam.readRaw}
              - Effect: Allow
                Action: s3:ListBucket
                Resource: ['${self:custom.refs.rawBucketArn}', !GetAtt QuarantineBucket.Arn]
              # A 404 is believed only if a listing agrees.
              - { Effect: Allow, Action: s3:ListBucketVersions, Resource: '${self:custom.refs.rawBucketArn}' }
              # The index shows whether a correction has loaded.
              - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${LedgerTable.Arn}/index/by-object' }
              - Effect: Allow
                Action: s3:GetObject
                Resource: [!Sub '${LakeBucket.Arn}/_contracts/*', !Sub '${QuarantineBucket.Arn}/*/file/*']
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub '${LakeBucket.Arn}/*/data/*'
                  - !Sub '${LakeBucket.Arn}/*/staged/*'
                  - !Sub '${QuarantineBucket.Arn}/*'
              - Effect: Allow
                Action: s3:AbortMultipartUpload
                Resource: [!Sub '${LakeBucket.Arn}/*/data/*', !Sub '${QuarantineBucket.Arn}/*/rejected.jsonl']
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
                Resource: !GetAtt LedgerTable.Arn
              - { Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: '${self:custom.iam.secrets}' }
              - ${self:custom.iam.useKey}
              - ${self:custom.iam.readWithRawBucketKey}

  CommitRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ${self:custom.iam.lambdaTrust}
      Policies:
        - PolicyName: commit
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: '${self:custom.iam.logActions}', Resource: !GetAtt CommitLogGroup.Arn }
              - { Effect: Allow, Action: '${self:custom.iam.consumeActions}', Resource: !GetAtt WakeUpQueue.Arn }
              # A file staged under an older contract is sent back to be validated again.
              - { Effect: Allow, Action: sqs:SendMessage, Resource: [!GetAtt IngestQueue.Arn, !GetAtt MirrorQueue.Arn] }
              - ${self:custom.iam.readRaw}
              # A batch's parts are taken from a listing.
              - Effect: Allow
                Action: [s3:ListBucket, s3:ListBucketVersions]
                Resource: ${self:custom.refs.rawBucketArn}
              - ${self:custom.iam.readLake}
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt LakeBucket.Arn }
              - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${LedgerTable.Arn}/index/by-object' }
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub '${LakeBucket.Arn}/*/data/*'
                  - !Sub '${LakeBucket.Arn}/*/metadata/*'
                  - !Sub '${LakeBucket.Arn}/*/journal/*'
                  - !Sub '${LakeBucket.Arn}/*/tombstones/*'
                  - !Sub '${LakeBucket.Arn}/_contracts/*'
                  - !Sub '${QuarantineBucket.Arn}/*'
              - Effect: Allow
                Action: s3:AbortMultipartUpload
                Resource: [!Sub '${LakeBucket.Arn}/*/data/*', !Sub '${LakeBucket.Arn}/*/tombstones/*']
              - ${self:custom.iam.swapPointers}
              - ${self:custom.iam.checkPointers}
              - ${self:custom.iam.keepLedger}
              - ${self:custom.iam.useKey}
              - ${self:custom.iam.readWithRawBucketKey}

  MirrorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ${self:custom.iam.lambdaTrust}
      Policies:
        - PolicyName: mirror
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: '${self:custom.iam.logActions}', Resource: !GetAtt MirrorLogGroup.Arn }
              - { Effect: Allow, Action: '${self:custom.iam.consumeActions}', Resource: !GetAtt MirrorQueue.Arn }
              - ${self:custom.iam.readLake}
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt LakeBucket.Arn }
              - { Effect: Allow, Action: [s3:PutObject, s3:DeleteObject], Resource: '${self:custom.iam.mirrorFiles}' }
              - { Effect: Allow, Action: s3:PutObject, Resource: !Sub '${LakeBucket.Arn}/*/metadata/version-hint.text' }
              - Effect: Allow
                Action: [glue:GetTable, glue:CreateTable, glue:UpdateTable]
                Resource: '${self:custom.iam.glueTables}'
              - ${self:custom.iam.readPointers}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem]
                Resource: !GetAtt LedgerTable.Arn
              # It sends a table's events once the mirrors have caught up, and then takes them out of the outbox.
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub 'arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default'
                Condition: { 'ForAllValues:StringEquals': { 'events:source': lakegate } }
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt LedgerTable.Arn
                Condition: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': 'outbox#*' } }
              - ${self:custom.iam.createTables}
              - ${self:custom.iam.writeTables}
              - ${self:custom.iam.useKeyForTables}
              - ${self:custom.iam.useKey}

  MaintainRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ${self:custom.iam.lambdaTrust}
      Policies:
        - PolicyName: maintain
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: '${self:custom.iam.logActions}', Resource: !GetAtt MaintainLogGroup.Arn }
              - { Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt MirrorQueue.Arn }
              - ${self:custom.iam.readLake}
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt LakeBucket.Arn }
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub '${LakeBucket.Arn}/*/data/*'
                  - !Sub '${LakeBucket.Arn}/*/metadata/*'
                  - !Sub '${LakeBucket.Arn}/*/upkeep/*'
              - { Effect: Allow, Action: s3:AbortMultipartUpload, Resource: !Sub '${LakeBucket.Arn}/*/data/*' }
              - Effect: Allow
                Action: s3:DeleteObject
                Resource:
                  - !Sub '${LakeBucket.Arn}/*/data/*'
                  - !Sub '${LakeBucket.Arn}/*/metadata/*'
                  - !Sub '${LakeBucket.Arn}/*/staged/*'
                  - !Sub '${LakeBucket.Arn}/*/journal/*'
                  - !Sub '${LakeBucket.Arn}/*/tombstones/*'
              - ${self:custom.iam.swapPointers}
              - ${self:custom.iam.checkPointers}
              - ${self:custom.iam.keepLedger}
              - ${self:custom.iam.useKey}

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ${self:custom.iam.lambdaTrust}
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: '${self:custom.iam.logActions}', Resource: !GetAtt SweepLogGroup.Arn }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt IngestQueue.Arn, !GetAtt WakeUpQueue.Arn, !GetAtt MirrorQueue.Arn]
              - { Effect: Allow, Action: sqs:GetQueueAttributes, Resource: !GetAtt WakeUpQueue.Arn }
              - { Effect: Allow, Action: s3:ListBucketVersions, Resource: '${self:custom.refs.rawBucketArn}' }
              # Finishing a dead process's ledger change reads its journal and swaps the pointer.
              - Effect: Allow
                Action: s3:GetObject
                Resource: [!Sub '${LakeBucket.Arn}/*/journal/*', !Sub '${LakeBucket.Arn}/*/metadata/*.metadata.json']
              - ${self:custom.iam.swapPointers}
              - ${self:custom.iam.keepLedger}
              - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${LedgerTable.Arn}/index/*' }
              - ${self:custom.iam.useKey}

  AlertRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ${self:custom.iam.lambdaTrust}
      Policies:
        - PolicyName: alert
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: '${self:custom.iam.logActions}', Resource: !GetAtt AlertLogGroup.Arn }
              - { Effect: Allow, Action: sns:Publish, Resource: !Ref AlertTopic }
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub '${QuarantineBucket.Arn}/*/report.json'
                  # A waiting manifest's list says which batch a part is of.
                  - !Sub '${LakeBucket.Arn}/*/staged/*'
                  - !Sub '${LakeBucket.Arn}/_contracts/*'
                  - !Sub '${LakeBucket.Arn}/*/metadata/*.metadata.json'
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt QuarantineBucket.Arn }
              - ${self:custom.iam.readPointers}
              - ${self:custom.iam.keepLedger}
              - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${LedgerTable.Arn}/index/*' }
              - ${self:custom.iam.useKey}

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ${self:custom.iam.lambdaTrust}
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - { Effect: Allow, Action: '${self:custom.iam.logActions}', Resource: !GetAtt ApiLogGroup.Arn }
              - { Effect: Allow, Action: s3:GetObject, Resource: !Sub '${LakeBucket.Arn}/*/metadata/*.metadata.json' }
              - ${self:custom.iam.readPointers}
              - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub '${CatalogTable.Arn}/index/*' }
              - ${self:custom.iam.readWithKey}
