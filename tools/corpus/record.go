package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	account = "123456789012"
	region  = "us-east-1"

	changeEvery = 100
	denialEvery = 50
	flapping    = 10 // roles
	flapChanges = 6 * flapping
	minRecords  = flapChanges * changeEvery
)

// generator invents the records of one file.
type generator struct {
	*rand.Rand
	total int
}

func (g generator) timeOf(n int) time.Time {
	const week = 7 * 24 * 3600
	return time.Date(2026, 3, 2, 0, 0, n*week/g.total, 0, time.UTC)
}

func (g generator) letters(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(text)
}

func (g generator) hex(n int) string { return g.letters("0123456789abcdef", n) }

func (g generator) uuid() string {
	return strings.Join([]string{g.hex(8), g.hex(4), "4" + g.hex(3), g.hex(4), g.hex(12)}, "-")
}

// call is the part of a record that differs between services. Outcome holds the members from the parameters on.
type call struct{ role, agent, service, name, outcome string }

func (g generator) record(n int) string {
	c := g.ordinary(fmt.Sprint("service-", g.IntN(40)))
	switch {
	case n%changeEvery == 0:
		c = change(n / changeEvery)
	case n%denialEvery == 1:
		c.outcome = fmt.Sprintf(`"errorCode":"AccessDenied","errorMessage":"User: arn:aws:sts::%s:assumed-role/%s/main is not authorized to `+
			`perform: %s:%s because no identity-based policy allows the %[3]s:%[4]s action","requestParameters":null,"responseElements":null`,
			account, c.role, c.service, c.name)
	}
	when := g.timeOf(n)
	return fmt.Sprintf(`{"eventVersion":"1.10","userIdentity":{"type":"AssumedRole","principalId":"AROAEXAMPLEEXAMPLE123:main",`+
		`"arn":"arn:aws:sts::%[1]s:assumed-role/%[2]s/main","accountId":"%[1]s","accessKeyId":"ASIA%[3]sEXAMPLE","sessionContext":{`+
		`"sessionIssuer":{"type":"Role","principalId":"AROAEXAMPLEEXAMPLE123","arn":"arn:aws:iam::%[1]s:role/%[2]s","accountId":"%[1]s",`+
		`"userName":"%[2]s"},"attributes":{"creationDate":%[4]q,"mfaAuthenticated":"false"}}},"eventTime":%[5]q,`+
		`"eventSource":"%[6]s.amazonaws.com","eventName":%[7]q,"awsRegion":%[8]q,"sourceIPAddress":"192.0.2.%[9]d","userAgent":%[10]q,%[11]s,`+
		`"requestID":%[12]q,"eventID":%[13]q,"readOnly":false,"eventType":"AwsApiCall","managementEvent":true,"recipientAccountId":"%[1]s",`+
		`"eventCategory":"Management","tlsDetails":{"tlsVersion":"TLSv1.3","cipherSuite":"TLS_AES_128_GCM_SHA256",`+
		`"clientProvidedHostHeader":"%[6]s.%[8]s.amazonaws.com"}}`,
		account, c.role, g.letters("ABCDEFGHJKLMNPQRSTUVWXYZ234567", 9), when.Truncate(time.Hour).Format(time.RFC3339), when.Format(time.RFC3339),
		c.service, c.name, region, g.IntN(255), c.agent, c.outcome, g.uuid(), g.uuid())
}

// change makes the flapping roles lose and regain a policy three times, and then attaches it to one new role after another.
func change(turn int) call {
	role, name := fmt.Sprint("app-", turn), "AttachRolePolicy"
	if turn < flapChanges {
		if role = fmt.Sprint("flapping-", turn%flapping); turn/flapping%2 == 0 {
			name = "DetachRolePolicy"
		}
	}
	return call{"crossplane", "aws-sdk-go-v2/1.30.3 os/linux lang/go#1.22.5 api/iam#1.34.3 crossplane-provider-aws/v1.14.0", "iam", name,
		fmt.Sprintf(`"requestParameters":{"roleName":%q,"policyArn":"arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"},"responseElements":null`, role)}
}

// ordinary is a call of no interest. Between them these have what makes real ones slow to read: text that does not
// compress, JSON inside strings, and many small nested members.
func (g generator) ordinary(role string) call {
	const agent = "aws-sdk-java/2.28.16 md/io#sync md/http#Apache ua/2.1 os/Linux#6.1.112 lang/java#21.0.4 cfg/retry-mode#standard"
	switch g.IntN(6) {
	case 0:
		return call{role, agent, "sts", "AssumeRole", fmt.Sprintf(`"requestParameters":{"roleArn":"arn:aws:iam::%s:role/%s","roleSessionName":"main",`+
			`"durationSeconds":3600},"responseElements":{"credentials":{"sessionToken":%q}}`,
			account, role, g.letters("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 400))}
	case 1:
		return call{role, agent, "kms", "Decrypt", fmt.Sprintf(`"requestParameters":{"encryptionAlgorithm":"SYMMETRIC_DEFAULT",`+
			`"encryptionContext":{"aws:s3:arn":"arn:aws:s3:::%s/%s"}},"responseElements":null`, role, g.uuid())}
	case 2:
		statement := fmt.Sprintf(`{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::%s:role/%s"},"Action":["sqs:SendMessage"],"Resource":"*"}`, account, role)
		return call{role, agent, "sqs", "SetQueueAttributes", fmt.Sprintf(`"requestParameters":{"attributes":{"Policy":%q}},"responseElements":null`,
			"{\n  \"Statement\": ["+strings.Repeat(statement+",\n", g.IntN(6))+statement+"]\n}")}
	case 3:
		return call{role, agent, "ecs", "CreateCluster", fmt.Sprintf(`"requestParameters":{"clusterName":%q},"responseElements":{"cluster":{`+
			`"clusterName":%[1]q,"status":"ACTIVE","runningTasksCount":0,"statistics":[],"settings":[{"name":"containerInsights","value":"enabled"}]}}`, role)}
	}
	instances := make([]string, 1+g.IntN(4))
	for i := range instances {
		instances[i] = fmt.Sprintf(`{"instanceId":"i-%s","imageId":"ami-0123456789abcdef0","instanceState":{"code":0,"name":"pending"},`+
			`"amiLaunchIndex":%d,"productCodes":{},"instanceType":"m7g.large","placement":{"availabilityZone":"us-east-1a","tenancy":"default"},`+
			`"monitoring":{"state":"disabled"},"subnetId":"subnet-0123456789abcdef0","privateIpAddress":"10.0.%d.%d","architecture":"arm64",`+
			`"rootDeviceType":"ebs","groupSet":{"items":[{"groupId":"sg-0123456789abcdef0","groupName":"nodes"}]},"sourceDestCheck":true,`+
			`"networkInterfaceSet":{"items":[{"networkInterfaceId":"eni-%s","status":"in-use","attachment":{"deviceIndex":0,"deleteOnTermination":true}}]},`+
			`"tagSet":{"items":[{"key":"Name","value":%q},{"key":"team","value":"platform"}]},"ebsOptimized":false,"cpuOptions":{"coreCount":2,"threadsPerCore":1}}`,
			g.hex(17), i, g.IntN(255), g.IntN(255), g.hex(17), role)
	}
	return call{role, agent, "ec2", "RunInstances", fmt.Sprintf(`"requestParameters":{"instanceType":"m7g.large","clientToken":%q},`+
		`"responseElements":{"instancesSet":{"items":[%s]}}`, g.uuid(), strings.Join(instances, ","))}
}
