Resources:
  # What the pipeline tells of deliveries and feeds. It names files, and can quote values.
  AlertTopic:
    Type: AWS::SNS::Topic
    Properties:
      KmsMasterKeyId: !If [HasKey, '${self:custom.refs.key}', alias/aws/sns]
  # Apart, because CloudWatch cannot publish under AWS's own key. Its messages hold only metrics.
  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      KmsMasterKeyId: ${self:custom.refs.keyOrNone}
  AlarmTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref AlarmTopic]
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - &tlsOnly
            Sid: TlsOnly
            Effect: Deny
            Principal: '*'
            # A topic's policy takes no wildcard for its actions.
            Action: [sns:Publish, sns:Subscribe]
            Condition: { Bool: { 'aws:SecureTransport': 'false' } }
            Resource: !Ref AlarmTopic
          - Sid: LetAlarmsPublish
            Effect: Allow
            Principal: { Service: cloudwatch.amazonaws.com }
            Action: sns:Publish
            Resource: !Ref AlarmTopic
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
  AlertTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref AlertTopic]
      PolicyDocument: { Version: '2012-10-17', Statement: [{ <<: *tlsOnly, Resource: !Ref AlertTopic }] }

  AlertEmail:
    Type: AWS::SNS::Subscription
    Condition: HasAlertEmail
    Properties: { TopicArn: !Ref AlertTopic, Protocol: email, Endpoint: '${param:alertEmail}' }
  AlarmEmail:
    Type: AWS::SNS::Subscription
    Condition: HasAlertEmail
    Properties: { TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: '${param:alertEmail}' }
