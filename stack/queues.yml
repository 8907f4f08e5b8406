Resources:
  # A queue's visibility is six times its function's timeout. The functions shorten it when they catch a failure.
  IngestQueue:
    <<: &retainedQueue
      Type: AWS::SQS::Queue
      DeletionPolicy: Retain
      UpdateReplacePolicy: Retain
    Properties:
      <<: &encrypted
        SqsManagedSseEnabled: !If [HasKey, false, true]
        KmsMasterKeyId: ${self:custom.refs.keyOrNone}
      VisibilityTimeout: 5400
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: ${self:custom.maxReceives}
  DeadLetterQueue:
    <<: *retainedQueue
    Properties:
      <<: *encrypted
      VisibilityTimeout: 30
      # Retention counts from a message's first enqueue, so this must be the longer.
      MessageRetentionPeriod: 1209600
  # No dead-letter queue: a wake-up goes back whenever its table is busy, and the work it points to is in the ledger.
  WakeUpQueue:
    <<: *retainedQueue
    Properties:
      <<: *encrypted
      VisibilityTimeout: 5400
      MessageRetentionPeriod: 345600
  # No dead-letter queue either: a request only names a table, and each sweep sends a new one.
  MirrorQueue:
    <<: *retainedQueue
    Properties:
      <<: *encrypted
      VisibilityTimeout: 1800
      MessageRetentionPeriod: 3600

  IngestQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref IngestQueue]
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - &tlsOnly
            Sid: TlsOnly
            Effect: Deny
            Principal: '*'
            Action: sqs:*
            Condition: { Bool: { 'aws:SecureTransport': 'false' } }
            Resource: !GetAtt IngestQueue.Arn
          - !If
            - MakesRawBucket
            - Effect: Allow
              Principal: { Service: s3.amazonaws.com }
              Action: sqs:SendMessage
              Resource: !GetAtt IngestQueue.Arn
              Condition:
                StringEquals:
                  aws:SourceAccount: !Ref AWS::AccountId
                ArnEquals:
                  aws:SourceArn:
                    !Join ['', ['arn:', !Ref AWS::Partition, ':s3:::', '${self:custom.refs.ownRawBucketName}']]
            - Effect: Allow
              Principal: { Service: events.amazonaws.com }
              Action: sqs:SendMessage
              Resource: !GetAtt IngestQueue.Arn
              Condition:
                ArnEquals:
                  aws:SourceArn: !GetAtt ArrivalRule.Arn
  DeadLetterQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetterQueue]
      PolicyDocument: { Version: '2012-10-17', Statement: [{ <<: *tlsOnly, Resource: !GetAtt DeadLetterQueue.Arn }] }
  WakeUpQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref WakeUpQueue]
      PolicyDocument: { Version: '2012-10-17', Statement: [{ <<: *tlsOnly, Resource: !GetAtt WakeUpQueue.Arn }] }
  MirrorQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref MirrorQueue]
      PolicyDocument: { Version: '2012-10-17', Statement: [{ <<: *tlsOnly, Resource: !GetAtt MirrorQueue.Arn }] }
