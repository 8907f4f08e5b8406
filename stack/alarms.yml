Resources:
  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &aboveZero
        Statistic: Maximum
        Period: 300
        EvaluationPeriods: 1
        ComparisonOperator: GreaterThanThreshold
        Threshold: 0
        TreatMissingData: notBreaching
        AlarmActions: [!Ref AlarmTopic]
      AlarmDescription: 'Events have failed for good. See: lakegate dlq list --stage ${sls:stage}'
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]

  IngestQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &queueAge
        <<: *aboveZero
        AlarmDescription: 'A message has waited for over 45 minutes. See: lakegate status --stage ${sls:stage}'
        Namespace: AWS/SQS
        MetricName: ApproximateAgeOfOldestMessage
        Threshold: 2700
      Dimensions: [{ Name: QueueName, Value: !GetAtt IngestQueue.QueueName }]
  WakeUpQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queueAge
      Dimensions: [{ Name: QueueName, Value: !GetAtt WakeUpQueue.QueueName }]
  MirrorQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queueAge
      Dimensions: [{ Name: QueueName, Value: !GetAtt MirrorQueue.QueueName }]

  ValidateErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &errors
        <<: *aboveZero
        AlarmDescription: The function threw, crashed or timed out. Its log says why.
        Namespace: AWS/Lambda
        MetricName: Errors
        Statistic: Sum
      Dimensions: [{ Name: FunctionName, Value: !Ref ValidateLambdaFunction }]
  CommitErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *errors
      Dimensions: [{ Name: FunctionName, Value: !Ref CommitLambdaFunction }]
  MirrorErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *errors
      Dimensions: [{ Name: FunctionName, Value: !Ref MirrorLambdaFunction }]
  MaintainErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *errors
      Dimensions: [{ Name: FunctionName, Value: !Ref MaintainLambdaFunction }]
  SweepErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *errors
      Dimensions: [{ Name: FunctionName, Value: !Ref SweepLambdaFunction }]
  AlertErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *errors
      Dimensions: [{ Name: FunctionName, Value: !Ref AlertLambdaFunction }]
  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *errors
      Dimensions: [{ Name: FunctionName, Value: !Ref ApiLambdaFunction }]
  # The function answers a fault with a status, which Lambda does not count as an error.
  CatalogFaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *aboveZero
      AlarmDescription: The REST catalog answered with a fault. The api function's log says why.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Statistic: Sum
      Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]

  # A throttle is no error, and uses up one of a message's receives.
  ValidateThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &throttles
        <<: *errors
        AlarmDescription: Lambda refused to run the function. Raise the account's concurrency quota, or lower validateConcurrency.
        MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref ValidateLambdaFunction }]
  CommitThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref CommitLambdaFunction }]
  MirrorThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref MirrorLambdaFunction }]
  MaintainThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref MaintainLambdaFunction }]
  SweepThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref SweepLambdaFunction }]
  AlertThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref AlertLambdaFunction }]
  ApiThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref ApiLambdaFunction }]

  LateFeedsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &ownMetric
        <<: *aboveZero
        Namespace: Lakegate
        Dimensions: [{ Name: service, Value: lakegate }, { Name: stage, Value: '${sls:stage}' }]
      AlarmDescription: 'A feed has missed its deadline. See: lakegate status --stage ${sls:stage}'
      MetricName: LateFeeds
  # A commit that keeps failing is no Lambda error, and SQS leaves its messages out of the queue's age.
  OldestFileAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *ownMetric
      AlarmDescription: 'A file has waited for over 30 minutes to be loaded. See: lakegate status --stage ${sls:stage}'
      MetricName: OldestFileAge
      Threshold: 1800
  FilesFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *ownMetric
      AlarmDescription: 'A delivery has failed. See: lakegate status --stage ${sls:stage}'
      MetricName: FilesFailed
  MirrorsStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *ownMetric
      AlarmDescription: 'A mirror has stopped. See: lakegate status --stage ${sls:stage}'
      MetricName: MirrorsStopped
  # A mirror that keeps failing has not stopped, its function does not throw, and its requests never grow old.
  MirrorLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *ownMetric
      AlarmDescription: 'A mirror is over 45 minutes behind its table. See: lakegate status --stage ${sls:stage}'
      MetricName: MirrorLag
      Threshold: 2700
  AlertsFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *ownMetric
      AlarmDescription: An alert could not be sent. The alert function's log says why.
      MetricName: AlertsFailed

  # Silence from it would otherwise look like health.
  AlertsIdleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *aboveZero
      AlarmDescription: The alert function has not run for 15 minutes, so nothing is watching for late feeds.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{ Name: FunctionName, Value: !Ref AlertLambdaFunction }]
      Statistic: Sum
      EvaluationPeriods: 3
      ComparisonOperator: LessThanOrEqualToThreshold
      TreatMissingData: breaching
