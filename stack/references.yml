# Values that several resources share: custom.refs in serverless.yml.

# cfn-lint also checks the branch that a condition rules out, so a parameter that names nothing gets a stand-in there.
standIns:
  bucket-: none
  key-: &noKey arn:aws:kms:us-east-1:000000000000:key/none
  key-create: *noKey
givenRawBucket: ${self:custom.refs.standIns.bucket-${param:rawBucket}, param:rawBucket}
givenKey: ${self:custom.refs.standIns.key-${param:kmsKey}, param:kmsKey}
rawBucketKey: ${self:custom.refs.standIns.key-${param:rawBucketKey}, param:rawBucketKey}

# Named, because a reference from the queue's policy to the bucket that notifies it would be circular.
ownRawBucketName: !Sub '${AWS::StackName}-raw-${AWS::AccountId}-${AWS::Region}'
rawBucket: !If [MakesRawBucket, !Ref RawBucket, '${self:custom.refs.givenRawBucket}']
rawBucketArn: !Join ['', ['arn:', !Ref AWS::Partition, ':s3:::', '${self:custom.refs.rawBucket}']]
rawObjects: !Join ['', ['${self:custom.refs.rawBucketArn}', '/*']]
quarantineBucket: !Ref QuarantineBucket
lakeBucket: !Ref LakeBucket
ingestQueue: !Ref IngestQueue
deadLetterQueue: !Ref DeadLetterQueue
wakeUpQueue: !Ref WakeUpQueue
mirrorQueue: !Ref MirrorQueue
catalogTable: !Ref CatalogTable
ledgerTable: !Ref LedgerTable
alertTopic: !Ref AlertTopic

key: !If [MakesKey, !GetAtt DataKey.Arn, '${self:custom.refs.givenKey}']
keyOrNone: !If [HasKey, '${self:custom.refs.key}', !Ref AWS::NoValue]

# Named, because a reference from the key's policy to the bucket that the key encrypts would be circular.
tableBucketName: !Sub '${AWS::StackName}-tables'
tableBucket: !If [HasTableBucket, !GetAtt TableBucket.TableBucketARN, '']
