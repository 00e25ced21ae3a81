AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Skillkeep, a skill server for AI agents.

Parameters:
  Model:
    Type: String
    Default: default
    AllowedPattern: "[a-z0-9.:-]+|arn:aws[a-z-]*:bedrock:[a-z0-9-]+:[0-9]{12}:(application-)?inference-profile/[a-z0-9.:-]+"
    Description: A Bedrock inference profile's id or ARN, or a model's id. The model must be able to call tools. "default" is Claude Sonnet 5.5, within the stack's own geography.
  ReviewModel:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9.:-]*|arn:aws[a-z-]*:bedrock:[a-z0-9-]+:[0-9]{12}:(application-)?inference-profile/[a-z0-9.:-]+"
    Description: A cheaper model, to review whether an answer tells how its skill works. Empty leaves that to Model.
  ModelSees:
    Type: String
    Default: auto
    AllowedValues: [auto, "on", "off"]
    Description: Whether Model takes images. "auto" goes by its id, which an application profile's ARN does not show.
  Runs:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: Whether server skills can be run.
  Scripts:
    Type: String
    Default: "off"
    AllowedValues: ["on", "off"]
    Description: Whether runs may start a skill's scripts. It adds a sandbox function and a VPC.
  SandboxImage:
    Type: String
    Default: ""
    Description: The sandbox's image in ECR, for Scripts=on. `make deploy` builds it and sets this.
  PackageIndex:
    Type: String
    Default: ""
    NoEcho: true # It may hold a password.
    AllowedPattern: '(https?://\S+)?'
    ConstraintDescription: must be a URL, or empty
    Description: The URL of the package index that skills' own libraries come from. Empty is the public one.
  MaxOutputTokens:
    Type: Number
    Default: 0
    MinValue: 0
    MaxValue: 65536
    Description: The most that one model call may write, thinking included. Bedrock reserves it against your quota. 0 chooses by the model.
  ThrottleRate:
    Type: Number
    Default: 200
    MinValue: 1
    Description: Requests a second, for each route.
  ThrottleBurst:
    Type: Number
    Default: 400
    MinValue: 1
    Description: Requests in a burst, for each route.
  RunConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Concurrency reserved for runs, which is also their maximum. 0 reserves none.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
    Description: How long logs are kept, the audit lines among them.
  RetentionDays:
    Type: Number
    Default: 30
    MinValue: 1
    MaxValue: 3653
    Description: How long the files of removed skills and of replaced or removed documents are kept.
  FunctionUrl:
    Type: String
    Default: "off"
    AllowedValues: ["on", "off"]
    Description: A second URL for run_skill, which waits for a whole run. It has no throttle.
  AlarmTopicArn:
    Type: String
    Default: ""
    Description: An SNS topic that is told when an alarm fires.

Rules:
  # Elsewhere, the only profiles would send clients' data to another part of the world.
  DefaultModelStaysInItsGeography:
    RuleCondition: !And [!Equals [!Ref Model, default], !Equals [!Ref Runs, "on"]]
    Assertions:
      - Assert: !Contains
          - [us-east-1, us-east-2, us-west-1, us-west-2,
             eu-central-1, eu-central-2, eu-north-1, eu-south-1, eu-south-2, eu-west-1, eu-west-2, eu-west-3,
             ap-southeast-2, ap-southeast-4]
          - !Ref AWS::Region
        AssertDescription: The default model has no profile that keeps data in this region's geography. Set the parameter Model, or Runs=off. A global. profile may send data to any region.
  ScriptsHaveTheirImage:
    RuleCondition: !Equals [!Ref Scripts, "on"]
    Assertions:
      - Assert: !Not [!Equals [!Ref SandboxImage, ""]]
        AssertDescription: Scripts=on needs the sandbox's image. Run `make deploy PARAMETERS="Scripts=on"`, which builds it.

Conditions:
  HasDefaultModel: !Equals [!Ref Model, default]
  InAustralia: !Or [!Equals [!Ref AWS::Region, ap-southeast-2], !Equals [!Ref AWS::Region, ap-southeast-4]]
  ModelIsArn: !Equals [!Select [0, !Split [":", !Ref Model]], arn]
  HasReviewModel: !Not [!Equals [!Ref ReviewModel, ""]]
  ReviewModelIsArn: !Equals [!Select [0, !Split [":", !Ref ReviewModel]], arn]
  HasFunctionUrl: !Equals [!Ref FunctionUrl, "on"]
  HasScripts: !Equals [!Ref Scripts, "on"]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasRunConcurrency: !Not [!Equals [!Ref RunConcurrency, 0]]

Globals:
  Function:
    CodeUri: functions/
    Runtime: python3.13
    Architectures: [arm64]
    Timeout: 29
    MemorySize: 1024
    Tracing: Active
    LoggingConfig:
      LogGroup: !Ref FunctionLogs
    Environment:
      Variables:
        SKILLKEEP_STACK: !Ref AWS::StackName
        SKILLKEEP_TABLE: !Ref Table
        SKILLKEEP_BUCKET: !Ref Bucket
        SKILLKEEP_STAGING_BUCKET: !Ref StagingBucket
        SKILLKEEP_MODEL: !GetAtt ChosenModel.Value
        SKILLKEEP_RUNS: !Ref Runs
        SKILLKEEP_RETENTION_DAYS: !Ref RetentionDays
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        PYDANTIC_DISABLE_PLUGINS: __all__
        # Empty on AWS. `sam local --env-vars` can set only what is declared.
        AWS_ENDPOINT_URL_DYNAMODB: ""
        AWS_ENDPOINT_URL_S3: ""
        AWS_ENDPOINT_URL_LAMBDA: ""
        AWS_ENDPOINT_URL_SSM: ""

Resources:
  # A template has no variables, so this holds the value for all that need it.
  ChosenModel:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value: !If
        - HasDefaultModel
        - !Sub
          - ${Geography}.anthropic.claude-sonnet-5-5
          - Geography: !If [InAustralia, au, !Select [0, !Split ["-", !Ref AWS::Region]]]
        - !Ref Model

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            NoncurrentVersionExpiration: {NoncurrentDays: !Ref RetentionDays}
            ExpiredObjectDeleteMarker: true
          - {Status: Enabled, Prefix: index/, NoncurrentVersionExpiration: {NoncurrentDays: 1}}
          # A run's long text and files are tagged with the days for which its organisation keeps runs.
          - Status: Enabled
            Prefix: runs/
            ExpirationInDays: 31
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
          - {Status: Enabled, Prefix: runs/, TagFilters: [{Key: keep, Value: "1"}], ExpirationInDays: 2}
          - {Status: Enabled, Prefix: runs/, TagFilters: [{Key: keep, Value: "7"}], ExpirationInDays: 8}
          - Status: Enabled
            Prefix: work/
            ExpirationInDays: 31
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
          - {Status: Enabled, Prefix: work/, TagFilters: [{Key: keep, Value: "1"}], ExpirationInDays: 2}
          - {Status: Enabled, Prefix: work/, TagFilters: [{Key: keep, Value: "7"}], ExpirationInDays: 8}
          # A run that misses its revision's index builds it again.
          - Status: Enabled
            Prefix: guard/
            ExpirationInDays: 31
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
          - Status: Enabled
            Prefix: jobs/
            ExpirationInDays: 2
            NoncurrentVersionExpiration: {NoncurrentDays: 1}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  # Uploads hold server skills unchecked, so they stay apart and leave no old versions.
  StagingBucket:
    Type: AWS::S3::Bucket
    # CloudFormation fails on a bucket that holds an upload. Left behind, it empties itself.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, ExpirationInDays: 1}
      # For the console's uploads. The link's signature is what permits one, whatever the origin.
      CorsConfiguration:
        CorsRules:
          - {AllowedMethods: [PUT], AllowedOrigins: ["*"]}

  StagingBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref StagingBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt StagingBucket.Arn, !Sub "${StagingBucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  # Not a REST API, which renames WWW-Authenticate and cannot serve /.well-known at the root.
  # Its routes take format 1.0, since 2.0 would be taken for a Function URL's.
  PublicApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      Name: !Ref AWS::StackName
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref ThrottleRate
        ThrottlingBurstLimit: !Ref ThrottleBurst
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        Format: '{"requestId":"$context.requestId","time":"$context.requestTime","ip":"$context.identity.sourceIp","method":"$context.httpMethod","route":"$context.routeKey","status":"$context.status","milliseconds":"$context.responseLatency"}'

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  FetchCountLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # Each function has its own role. Without s3:ListBucket, S3 reports a missing object as denied.
  ListSkillsFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.list_skills.handler
      MemorySize: 1769
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/index/*/skills/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [index/*/skills/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/list_skills", PayloadFormatVersion: "1.0"}}

  GetSkillFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.get_skill.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/open/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/get_skill", PayloadFormatVersion: "1.0"}}

  SkillTreeFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.skill_tree.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/open/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/skill_tree", PayloadFormatVersion: "1.0"}}

  SkillGetContentFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.skill_get_content.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/open/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/skill_get_content", PayloadFormatVersion: "1.0"}}

  GetContentFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.get_content.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/data/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, data/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/get_content", PayloadFormatVersion: "1.0"}}

  DirectoryTreeFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.directory_tree.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/open/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/directory_tree", PayloadFormatVersion: "1.0"}}

  SearchDataFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.search_data.handler
      MemorySize: 1769
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/index/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, index/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/search_data", PayloadFormatVersion: "1.0"}}

  QueryTableFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.query_table.handler
      MemorySize: 1769
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/data/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, data/*]}
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/query_table", PayloadFormatVersion: "1.0"}}

  StartUploadFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.start_upload.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["quota#*"]
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["org#*", "key#*"]
            # Upload links are signed with this role.
            - Effect: Allow
              Action: [s3:PutObject]
              Resource: !Sub ${StagingBucket.Arn}/uploads/*.attachment
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/start_upload", PayloadFormatVersion: "1.0"}}

  RunSkillFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.run_skill.handler
      Timeout: !If [HasFunctionUrl, 860, 29]
      Environment:
        Variables:
          SKILLKEEP_RUN_WORKER: !Ref RunWorkerFunction
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/runs/*
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/data/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, data/*]}
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["run#*", "conversation#*", "quota#*", "usage#*", "history#*"]
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["org#*", "key#*"]
            - Effect: Allow
              Action: [s3:PutObject, s3:PutObjectTagging]
              Resource: [!Sub "${Bucket.Arn}/runs/*", !Sub "${Bucket.Arn}/work/*"]
            # Attached uploads, and none of the skills' archives beside them.
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${StagingBucket.Arn}/uploads/*.attachment
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt StagingBucket.Arn
              Condition:
                StringLike: {s3:prefix: [uploads/*.attachment]}
            - Effect: Allow
              Action: [lambda:InvokeFunction]
              Resource: !GetAtt RunWorkerFunction.Arn
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/run_skill", PayloadFormatVersion: "1.0"}}

  GetRunFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.get_run.handler
      MemorySize: 512
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/runs/*
            # Whoever first sees that a run's worker is dead stores that.
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["run#*", "quota#*", "usage#*", "history#*"]
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/get_run", PayloadFormatVersion: "1.0"}}

  CancelRunFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.cancel_run.handler
      MemorySize: 512
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["run#*", "quota#*", "usage#*", "history#*"]
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/cancel_run", PayloadFormatVersion: "1.0"}}
  RateRunFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.rate_run.handler
      MemorySize: 512
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["run#*", "quota#*", "usage#*", "history#*", "feedback#*"]
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["org#*", "key#*"]
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/runs/*
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/rate_run", PayloadFormatVersion: "1.0"}}

  ListConversationsFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.tools.list_conversations.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/tools/list_conversations", PayloadFormatVersion: "1.0"}}

  McpFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.mcp.server.handler
      MemorySize: 1769
      Environment:
        Variables:
          SKILLKEEP_RUN_WORKER: !Ref RunWorkerFunction
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/data/*
                - !Sub ${Bucket.Arn}/index/*
                - !Sub ${Bucket.Arn}/runs/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, data/*, index/*]}
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["run#*", "conversation#*", "quota#*", "usage#*", "history#*", "feedback#*"]
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["org#*", "key#*"]
            - Effect: Allow
              Action: [s3:PutObject, s3:PutObjectTagging]
              Resource: [!Sub "${Bucket.Arn}/runs/*", !Sub "${Bucket.Arn}/work/*"]
            # Attached uploads, and none of the skills' archives beside them.
            - Effect: Allow
              Action: [s3:GetObject, s3:PutObject]
              Resource: !Sub ${StagingBucket.Arn}/uploads/*.attachment
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt StagingBucket.Arn
              Condition:
                StringLike: {s3:prefix: [uploads/*.attachment]}
            - Effect: Allow
              Action: [lambda:InvokeFunction]
              Resource: !GetAtt RunWorkerFunction.Arn
      Events:
        Public: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: any, Path: "/mcp", PayloadFormatVersion: "1.0"}}

  ObjectsFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.objects.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/data/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, data/*]}
      Events:
        Public: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: get, Path: "/objects/{uuid}", PayloadFormatVersion: "1.0"}}

  FilesFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.runs.file_links.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${Bucket.Arn}/runs/*
      Events:
        Public: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: get, Path: "/files/{proxy+}", PayloadFormatVersion: "1.0"}}
  OpenApiFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.openapi.handler
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: get, Path: "/openapi.json", PayloadFormatVersion: "1.0"}}

  HealthFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.health.handler
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: get, Path: "/health", PayloadFormatVersion: "1.0"}}

  # Any other path, and any other method on the other functions' paths.
  NotFoundFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.not_found.handler
      Events:
        PublicRoot: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: any, Path: "/", PayloadFormatVersion: "1.0"}}
        Public: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: any, Path: "/{proxy+}", PayloadFormatVersion: "1.0"}}

  AdminFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.admin.server.handler
      MemorySize: 1769
      Environment:
        Variables:
          SKILLKEEP_RUN_WORKER: !Ref RunWorkerFunction
          SKILLKEEP_JOB_WORKER: !Ref JobWorkerFunction
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/jobs/*
                - !Sub ${Bucket.Arn}/data/*
                - !Sub ${Bucket.Arn}/index/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, index/*]}
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["orgs", "org#*", "key#*", "job#*", "skill#*", "revision#*", "queued#*", "listed#*", "offered#*", "folder#*", "stamp#*", "run#*", "quota#*", "usage#*", "history#*", "exposure#*", "connector#*"]
            # Connectors' tokens and providers' secrets, which it cannot read back.
            - Effect: Allow
              Action: [ssm:PutParameter, ssm:DeleteParameter]
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/skillkeep/${AWS::StackName}/connectors/*
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/skillkeep/${AWS::StackName}/logins/*
            # Upload links are signed with this role.
            - Effect: Allow
              Action: [s3:PutObject]
              Resource: !Sub ${StagingBucket.Arn}/uploads/*
            # Tailoring, which it cannot read back.
            - Effect: Allow
              Action: [s3:PutObject, s3:DeleteObject, s3:DeleteObjectVersion]
              Resource: !Sub ${Bucket.Arn}/tailoring/*
            - Effect: Allow
              Action: [lambda:InvokeFunction]
              Resource:
                - !GetAtt JobWorkerFunction.Arn
                - !GetAtt RunWorkerFunction.Arn
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: post, Path: "/admin/{action}", PayloadFormatVersion: "1.0"}}

  SignInFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.oauth.server.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [dynamodb:PutItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["key#*"]
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["org#*", "key#*"]
            - Effect: Allow
              Action: [ssm:GetParameter]
              Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/skillkeep/${AWS::StackName}/logins/*
      Events:
        OAuth: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: any, Path: "/oauth/{proxy+}", PayloadFormatVersion: "1.0"}}
        Metadata: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: get, Path: "/.well-known/{proxy+}", PayloadFormatVersion: "1.0"}}

  # It calls what the admin and MCP functions call, and has no right that they lack.
  ConsoleFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.api.console.server.handler
      MemorySize: 1769
      Environment:
        Variables:
          SKILLKEEP_RUN_WORKER: !Ref RunWorkerFunction
          SKILLKEEP_JOB_WORKER: !Ref JobWorkerFunction
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/jobs/*
                - !Sub ${Bucket.Arn}/data/*
                - !Sub ${Bucket.Arn}/index/*
                - !Sub ${Bucket.Arn}/runs/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [open/*, data/*, index/*]}
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["orgs", "org#*", "key#*", "job#*", "skill#*", "revision#*", "queued#*", "listed#*", "offered#*", "folder#*", "stamp#*", "run#*", "quota#*", "usage#*", "history#*", "connector#*"]
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["feedback#*", "conversation#*"]
            - Effect: Allow
              Action: [s3:PutObject, s3:PutObjectTagging]
              Resource: [!Sub "${Bucket.Arn}/runs/*", !Sub "${Bucket.Arn}/work/*"]
            # Attached uploads, and none of the skills' archives beside them.
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub ${StagingBucket.Arn}/uploads/*.attachment
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt StagingBucket.Arn
              Condition:
                StringLike: {s3:prefix: [uploads/*.attachment]}
            - Effect: Allow
              Action: [s3:PutObject]
              Resource: !Sub ${StagingBucket.Arn}/uploads/*
            - Effect: Allow
              Action: [ssm:PutParameter, ssm:DeleteParameter]
              Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/skillkeep/${AWS::StackName}/connectors/*
            # Tailoring, which it cannot read back.
            - Effect: Allow
              Action: [s3:PutObject, s3:DeleteObject, s3:DeleteObjectVersion]
              Resource: !Sub ${Bucket.Arn}/tailoring/*
            - Effect: Allow
              Action: [lambda:InvokeFunction]
              Resource:
                - !GetAtt JobWorkerFunction.Arn
                - !GetAtt RunWorkerFunction.Arn
      Events:
        Home: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: get, Path: "/console", PayloadFormatVersion: "1.0"}}
        Screens: {Type: HttpApi, Properties: {ApiId: !Ref PublicApi, Method: any, Path: "/console/{proxy+}", PayloadFormatVersion: "1.0"}}

  # The only function that can read sealed/ or a connector's token, or call a model. No route leads to it.
  RunWorkerFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.runner.worker.handler
      Timeout: 890
      MemorySize: 1769
      EphemeralStorage: {Size: 1024}
      ReservedConcurrentExecutions: !If [HasRunConcurrency, !Ref RunConcurrency, !Ref AWS::NoValue]
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Environment:
        Variables:
          SKILLKEEP_MAX_OUTPUT_TOKENS: !Ref MaxOutputTokens
          SKILLKEEP_MODEL_SEES: !Ref ModelSees
          SKILLKEEP_REVIEW_MODEL: !Ref ReviewModel
          SKILLKEEP_SANDBOX: !If [HasScripts, !Ref SandboxFunction, ""]
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/sealed/*
                - !Sub ${Bucket.Arn}/tailoring/*
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/data/*
                - !Sub ${Bucket.Arn}/index/*
                - !Sub ${Bucket.Arn}/runs/*
                - !Sub ${Bucket.Arn}/work/*
                - !Sub ${Bucket.Arn}/guard/*
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringLike: {s3:prefix: [sealed/*, tailoring/*, open/*, data/*, index/*, work/*, guard/*]}
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["run#*", "quota#*", "usage#*", "history#*", "exposure#*"]
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["org#*"]
            - Effect: Allow
              Action: [s3:PutObject, s3:PutObjectTagging, s3:DeleteObjectVersion]
              Resource: [!Sub "${Bucket.Arn}/runs/*", !Sub "${Bucket.Arn}/work/*", !Sub "${Bucket.Arn}/guard/*"]
            # The account's own key for Parameter Store needs no right in KMS.
            - Effect: Allow
              Action: [ssm:GetParameter]
              Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/skillkeep/${AWS::StackName}/connectors/*
            - Effect: Allow
              Action: [bedrock:InvokeModelWithResponseStream]
              Resource:
                - !If [ModelIsArn, !Ref Model, !Sub "arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${ChosenModel.Value}"]
                - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/default
                - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${ChosenModel.Value}
            # A profile calls its model in other regions too, and a global one in none.
            - Effect: Allow
              Action: [bedrock:InvokeModelWithResponseStream]
              Resource: !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
              Condition:
                StringEquals:
                  bedrock:InferenceProfileArn: !If [ModelIsArn, !Ref Model, !Sub "arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${ChosenModel.Value}"]
        - !If
          - HasReviewModel
          - Statement:
              - Effect: Allow
                Action: [bedrock:InvokeModelWithResponseStream]
                Resource:
                  - !If [ReviewModelIsArn, !Ref ReviewModel, !Sub "arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${ReviewModel}"]
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${ReviewModel}
              - Effect: Allow
                Action: [bedrock:InvokeModelWithResponseStream]
                Resource: !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
                Condition:
                  StringEquals:
                    bedrock:InferenceProfileArn: !If [ReviewModelIsArn, !Ref ReviewModel, !Sub "arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${ReviewModel}"]
          - !Ref AWS::NoValue
        - !If
          - HasScripts
          - Statement:
              - Effect: Allow
                Action: [lambda:InvokeFunction]
                Resource: !GetAtt SandboxFunction.Arn
          - !Ref AWS::NoValue
      Events:
        # A function in a VPC goes inactive after 14 idle days. No schedule can give a tenant id.
        PingSandbox:
          Type: Schedule
          Properties:
            Schedule: rate(1440 minutes)
            State: !If [HasScripts, ENABLED, DISABLED]
            Input: '{"task": "ping"}'

  # A script owns all that this function has. So it is a plain function, which gets no Globals.
  SandboxFunction:
    Type: AWS::Lambda::Function
    Condition: HasScripts
    # SAM would need Docker for it even with Scripts=off, so infra/sandbox_image.py builds it.
    Metadata: {SkipBuild: true}
    Properties:
      PackageType: Image
      Code: {ImageUri: !Ref SandboxImage}
      Architectures: [arm64]
      # The script's time, memory and disk, and some of each for the handler and its store.
      Timeout: 330
      MemorySize: 3008
      EphemeralStorage: {Size: 6144}
      Role: !GetAtt SandboxRole.Arn
      TenancyConfig: {TenantIsolationMode: PER_TENANT}
      VpcConfig:
        SubnetIds: [!Ref SandboxSubnet]
        SecurityGroupIds: [!Ref SandboxSecurityGroup]

  # Lambda itself needs these actions for the VPC. Only calls with the function's own credentials
  # have a SourceFunctionArn, and all of those are denied, its logs too.
  SandboxRole:
    Type: AWS::IAM::Role
    Condition: HasScripts
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: nothing-for-scripts
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ec2:CreateNetworkInterface
                  - ec2:DeleteNetworkInterface
                  - ec2:DescribeNetworkInterfaces
                  - ec2:DescribeSubnets
                  - ec2:AssignPrivateIpAddresses
                  - ec2:UnassignPrivateIpAddresses
                Resource: "*"
              - Effect: Deny
                Action: "*"
                Resource: "*"
                Condition:
                  ArnLike: {lambda:SourceFunctionArn: "arn:*:lambda:*:*:*"}

  # With no gateway, no endpoint and no DNS.
  SandboxVpc:
    Type: AWS::EC2::VPC
    Condition: HasScripts
    Properties:
      CidrBlock: 10.255.255.0/24
      EnableDnsSupport: false
      EnableDnsHostnames: false

  SandboxSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasScripts
    Properties:
      VpcId: !Ref SandboxVpc
      CidrBlock: 10.255.255.0/24

  SandboxSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: HasScripts
    Properties:
      GroupDescription: Nothing in and nothing out.
      VpcId: !Ref SandboxVpc
      # A group with no rule for it lets everything out.
      SecurityGroupEgress:
        - {IpProtocol: "-1", CidrIp: 127.0.0.1/32}

  # It writes sealed/ but cannot read it. Erasing an organisation needs the listing.
  JobWorkerFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.jobs.worker.handler
      Timeout: 900
      MemorySize: 3008
      EphemeralStorage: {Size: 2048}
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Environment:
        Variables:
          SKILLKEEP_RUN_WORKER: !Ref RunWorkerFunction
          SKILLKEEP_PACKAGE_INDEX: !Ref PackageIndex
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
            # To learn the options of revisions that earlier releases stored.
            - Effect: Allow
              Action: [lambda:InvokeFunction]
              Resource: !GetAtt RunWorkerFunction.Arn
            - Effect: Allow
              Action: [s3:GetObject]
              Resource:
                - !Sub ${Bucket.Arn}/data/*
                - !Sub ${Bucket.Arn}/index/*
                - !Sub ${StagingBucket.Arn}/uploads/*
            # For `data restore`.
            - Effect: Allow
              Action: [s3:GetObjectVersion]
              Resource: !Sub ${Bucket.Arn}/data/*
            - Effect: Allow
              Action: [s3:PutObject]
              Resource:
                - !Sub ${Bucket.Arn}/open/*
                - !Sub ${Bucket.Arn}/sealed/*
                - !Sub ${Bucket.Arn}/data/*
                - !Sub ${Bucket.Arn}/index/*
                - !Sub ${Bucket.Arn}/jobs/*
            - Effect: Allow
              Action: [s3:DeleteObject, s3:DeleteObjectVersion]
              Resource:
                - !Sub ${Bucket.Arn}/*
                - !Sub ${StagingBucket.Arn}/*
            - Effect: Allow
              Action: [s3:ListBucket, s3:ListBucketVersions]
              Resource:
                - !GetAtt Bucket.Arn
                - !GetAtt StagingBucket.Arn
            - Effect: Allow
              Action: [ssm:DeleteParameter]
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/skillkeep/${AWS::StackName}/connectors/*
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/skillkeep/${AWS::StackName}/logins/*
      Events:
        # Brings search indexes up to date after a failure, and purges removed text from them.
        Upkeep:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Input: '{"task": "upkeep"}'

  FetchCountFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: skillkeep.jobs.fetch_counts.handler
      MemorySize: 512
      # CloudWatch may refuse to send a log group's lines to a function that writes to it.
      LoggingConfig:
        LogGroup: !Ref FetchCountLogs
      # A retry would count a part of its lines twice.
      EventInvokeConfig: {MaximumRetryAttempts: 0}
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:UpdateItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["usage#*"]
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["key#*"]
      Events:
        Fetches:
          Type: CloudWatchLogs
          Properties:
            LogGroupName: !Ref FunctionLogs
            FilterPattern: '{ $.fetched = "*" }'

  RunSkillUrl:
    Type: AWS::Lambda::Url
    Condition: HasFunctionUrl
    Properties:
      TargetFunctionArn: !GetAtt RunSkillFunction.Arn
      AuthType: NONE # The function checks the key.

  RunSkillUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrl
    Properties:
      FunctionName: !Ref RunSkillFunction
      Principal: "*"
      Action: lambda:InvokeFunctionUrl
      FunctionUrlAuthType: NONE

  RunSkillUrlInvokePermission:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrl
    Properties:
      FunctionName: !Ref RunSkillFunction
      Principal: "*"
      Action: lambda:InvokeFunction
      InvokedViaFunctionUrl: true

  ServerErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API answers with 5xx.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref PublicApi}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  ProviderErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The model fails, is denied or is throttled.
      Namespace: Skillkeep
      MetricName: ProviderErrors
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  WorkerFailureAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A run or a job ended in an error of our own or the store's.
      Namespace: Skillkeep
      MetricName: WorkerFailures
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  RunWorkerCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The run worker crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref RunWorkerFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  JobWorkerCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The job worker crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref JobWorkerFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  RunWorkerDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda dropped events, so runs never started. Check its concurrency.
      Namespace: AWS/Lambda
      MetricName: AsyncEventsDropped
      Dimensions: [{Name: FunctionName, Value: !Ref RunWorkerFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  JobWorkerDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda dropped events, so jobs never started. Check its concurrency.
      Namespace: AWS/Lambda
      MetricName: AsyncEventsDropped
      Dimensions: [{Name: FunctionName, Value: !Ref JobWorkerFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

Outputs:
  ApiUrl:
    Value: !Sub https://${PublicApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  RunSkillUrl:
    Condition: HasFunctionUrl
    Value: !GetAtt RunSkillUrl.FunctionUrl
  TableName:
    Value: !Ref Table
  BucketName:
    Value: !Ref Bucket
  StagingBucketName:
    Value: !Ref StagingBucket
  FunctionLogGroup:
    Value: !Ref FunctionLogs
  ModelId:
    Value: !GetAtt ChosenModel.Value
