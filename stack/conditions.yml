# Each side names its parameter, or cfn-lint would take two conditions with the same values for one.
Conditions:
  HasKey: !Not [!Equals ['kmsKey=${param:kmsKey}', kmsKey=]]
  MakesKey: !Equals ['kmsKey=${param:kmsKey}', kmsKey=create]
  MakesRawBucket: !Equals ['rawBucket=${param:rawBucket}', rawBucket=]
  UsesExistingRawBucket: !Not [!Equals ['rawBucket=${param:rawBucket}', rawBucket=]]
  HasRawBucketKey: !Not [!Equals ['rawBucketKey=${param:rawBucketKey}', rawBucketKey=]]
  LocksRawBucket: !Not [!Equals ['objectLockDays=${param:objectLockDays}', objectLockDays=0]]
  HasAlertEmail: !Not [!Equals ['alertEmail=${param:alertEmail}', alertEmail=]]
  # A serverless.yml from an earlier release lacks these parameters, and keeps the stack that it had.
  EnforcesKey: !And [!Condition HasKey, !Equals ['enforceKey=${param:enforceKey, false}', enforceKey=true]]
  HasTableBucket: !Equals ["tableBucket=${param:tableBucket, ''}", tableBucket=create]

Metadata:
  cfn-lint:
    config:
      ignore_checks:
        # Conditions compare constants: the framework fills in the parameters before CloudFormation sees them.
        - W8003
        # The framework writes a DependsOn beside some references.
        - W3005
