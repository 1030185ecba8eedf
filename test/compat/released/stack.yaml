Parameters:
    AlarmEmail:
        Type: String
        Default: ""
        AllowedPattern: ^([^@\s]+@[^@\s]+)?$
    CertificateArn:
        Type: String
        Default: ""
        AllowedPattern: ^(arn:[a-z-]+:acm:.+)?$
    DomainName:
        Type: String
        Default: ""
        AllowedPattern: ^([a-z0-9.-]+\.[a-z0-9-]+)?$
    EgressAllow:
        Type: String
        Default: ""
    EndpointType:
        Type: String
        Default: REGIONAL
        AllowedValues: [REGIONAL, EDGE]
    GatewayConcurrency:
        Type: Number
        Default: "0"
        MinValue: 0
    GatewayMemory:
        Type: Number
        Default: "256"
        MinValue: 256
        MaxValue: 10240
    HostedZoneId:
        Type: String
        Default: ""
    LogRetentionDays:
        Type: Number
        Default: "30"
        AllowedValues: ["1", "3", "5", "7", "14", "30", "60", "90", "120", "150", "180", "365", "400", "545", "731", "1096", "1827", "2192", "2557", "2922", "3288", "3653"]
    OidcClientId:
        Type: String
        Default: ""
    OidcIssuer:
        Type: String
        Default: ""
    OidcSecretArn:
        Type: String
        Default: ""
        AllowedPattern: ^(arn:[a-z-]+:secretsmanager:[^*?]+)?$
    Origins:
        Type: String
        Default: ""
    PublicUrl:
        Type: String
        Default: ""
        AllowedPattern: ^(https?://[^\s?#]+)?$
    RetentionDays:
        Type: Number
        Default: "30"
        MinValue: 30
        MaxValue: 3650
    Signup:
        Type: String
        Default: "false"
        AllowedValues: ["true", "false"]
    StripeSecretArn:
        Type: String
        Default: ""
        AllowedPattern: ^(arn:[a-z-]+:secretsmanager:[^*?]+)?$
    ThrottleBurst:
        Type: Number
        Default: "2000"
        MinValue: 1
    ThrottleRate:
        Type: Number
        Default: "1000"
        MinValue: 1
    WebAclArn:
        Type: String
        Default: ""
        AllowedPattern: ^(arn:[a-z-]+:wafv2:.+)?$
Outputs:
    AlarmTopicArn: {}
    BucketName: {}
    DashboardUrl: {}
    DomainTarget:
        Condition: HasDomain
    RootSecretArn: {}
    Step1: {}
    Step2: {}
    Step3: {}
    Step4: {}
    TableName: {}
    Url: {}
