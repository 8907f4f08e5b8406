Resources:
  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards of all regions share one list of names.
      DashboardName: !Sub '${AWS::StackName}-${AWS::Region}'
      DashboardBody: !Sub |
        { "widgets": [
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Files", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Lakegate", "FilesLoaded", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "FilesQuarantined", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "FilesFailed", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "FilesDuplicate", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "FilesSuperseded", "service", "lakegate", "stage", "${sls:stage}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Rows", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Lakegate", "RowsLoaded", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "RowsRejected", "service", "lakegate", "stage", "${sls:stage}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Time taken, p95", "region": "${AWS::Region}", "stat": "p95", "metrics": [
              ["Lakegate", "ArrivalToLoad", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "ValidateDuration", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "CommitDuration", "service", "lakegate", "stage", "${sls:stage}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${IngestQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WakeUpQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${MirrorQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Oldest message", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${IngestQueue.QueueName}"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${WakeUpQueue.QueueName}"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${MirrorQueue.QueueName}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${ValidateLambdaFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${CommitLambdaFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${MirrorLambdaFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${MaintainLambdaFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${SweepLambdaFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${AlertLambdaFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${ApiLambdaFunction}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Throttles", "FunctionName", "${ValidateLambdaFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${CommitLambdaFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${MirrorLambdaFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${MaintainLambdaFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${SweepLambdaFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${AlertLambdaFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${ApiLambdaFunction}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Late feeds and stopped mirrors", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Lakegate", "LateFeeds", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "MirrorsStopped", "service", "lakegate", "stage", "${sls:stage}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Mirror lag", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Lakegate", "MirrorLag", "service", "lakegate", "stage", "${sls:stage}"]] } },
          { "type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Alerts", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Lakegate", "AlertsSent", "service", "lakegate", "stage", "${sls:stage}"],
              ["Lakegate", "AlertsFailed", "service", "lakegate", "stage", "${sls:stage}"]] } }
        ] }
