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

// The text of a record and of the calls in it.
const (
	recordFormat = `{"eventVersion":"1.10","userIdentity":{"type":"AssumedRole",` +
		`"principalId":"AROAEXAMPLEEXAMPLE123:main","arn":"arn:aws:sts::%[1]s:assumed-role/%[2]s/main",` +
		`"accountId":"%[1]s","accessKeyId":"ASIA%[3]sEXAMPLE","sessionContext":{"sessionIssuer":{"type":"Role",` +
		`"principalId":"AROAEXAMPLEEXAMPLE123","arn":"arn:aws:iam::%[1]s:role/%[2]s","accountId":"%[1]s",` +
		`"userName":"%[2]s"},"attributes":{"creationDate":%[4]q,"mfaAuthenticated":"false"}}},"eventTime":%[5]q,` +
		`"eventSource":"%[6]s.amazonaws.com","eventName":%[7]q,"awsRegion":%[8]q,"sourceIPAddress":"192.0.2.%[9]d",` +
		`"userAgent":%[10]q,%[11]s,"requestID":%[12]q,"eventID":%[13]q,"readOnly":false,"eventType":"AwsApiCall",` +
		`"managementEvent":true,"recipientAccountId":"%[1]s","eventCategory":"Management",` +
		`"tlsDetails":{"tlsVersion":"TLSv1.3","cipherSuite":"TLS_AES_128_GCM_SHA256",` +
		`"clientProvidedHostHeader":"%[6]s.%[8]s.amazonaws.com"}}`
	denialFormat = `"errorCode":"AccessDenied","errorMessage":"User: arn:aws:sts::%s:assumed-role/%s/main is not ` +
		`authorized to perform: %s:%s because no identity-based policy allows the %[3]s:%[4]s action",` +
		`"requestParameters":null,"responseElements":null`
	changeFormat = `"requestParameters":{"roleName":%q,"policyArn":"arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"},` +
		`"responseElements":null`
	assumeRoleFormat = `"requestParameters":{"roleArn":"arn:aws:iam::%s:role/%s","roleSessionName":"main",` +
		`"durationSeconds":3600},"responseElements":{"credentials":{"sessionToken":%q}}`
	decryptFormat = `"requestParameters":{"encryptionAlgorithm":"SYMMETRIC_DEFAULT",` +
		`"encryptionContext":{"aws:s3:arn":"arn:aws:s3:::%s/%s"}},"responseElements":null`
	statementFormat = `{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::%s:role/%s"},` +
		`"Action":["sqs:SendMessage"],"Resource":"*"}`
	gluePolicyFormat    = `"requestParameters":{"policyInJson":%q},"responseElements":null`
	createClusterFormat = `"requestParameters":{"clusterName":%q},"responseElements":{"cluster":{"clusterName":%[1]q,` +
		`"status":"ACTIVE","runningTasksCount":0,"statistics":[],` +
		`"settings":[{"name":"containerInsights","value":"enabled"}]}}`
	instanceFormat = `{"instanceId":"i-%s","imageId":"ami-0123456789abcdef0",` +
		`"instanceState":{"code":0,"name":"pending"},"amiLaunchIndex":%d,"productCodes":{},"instanceType":"m7g.large",` +
		`"placement":{"availabilityZone":"us-east-1a","tenancy":"default"},"monitoring":{"state":"disabled"},` +
		`"subnetId":"subnet-0123456789abcdef0","privateIpAddress":"10.0.%d.%d","architecture":"arm64",` +
		`"rootDeviceType":"ebs","groupSet":{"items":[{"groupId":"sg-0123456789abcdef0","groupName":"nodes"}]},` +
		`"sourceDestCheck":true,"networkInterfaceSet":{"items":[{"networkInterfaceId":"eni-%s","status":"in-use",` +
		`"attachment":{"deviceIndex":0,"deleteOnTermination":true}}]},` +
		`"tagSet":{"items":[{"key":"Name","value":%q},{"key":"team","value":"platform"}]},"ebsOptimized":false,` +
		`"cpuOptions":{"coreCount":2,"threadsPerCore":1}}`
	runInstancesFormat = `"requestParameters":{"instanceType":"m7g.large","clientToken":%q},` +
		`"responseElements":{"instancesSet":{"items":[%s]}}`

	crossplaneAgent = "aws-sdk-go-v2/1.30.3 os/linux lang/go#1.22.5 api/iam#1.34.3 crossplane-provider-aws/v1.14.0"
	javaAgent       = "aws-sdk-java/2.28.16 md/io#sync md/http#Apache ua/2.1 os/Linux#6.1.112 lang/java#21.0.4 " +
		"cfg/retry-mode#standard"
)

// record invents the record with a number.
func (g generator) record(n int) string {
	c := g.ordinary(fmt.Sprint("service-", g.IntN(40)))
	switch {
	case n%changeEvery == 0:
		c = change(n / changeEvery)
	case n%denialEvery == 1:
		c.outcome = fmt.Sprintf(denialFormat, account, c.role, c.service, c.name)
	}
	when := g.timeOf(n)
	sessionStart := when.Truncate(time.Hour)
	accessKey := g.letters("ABCDEFGHJKLMNPQRSTUVWXYZ234567", 9)
	return fmt.Sprintf(recordFormat,
		account, c.role, accessKey, sessionStart.Format(time.RFC3339), when.Format(time.RFC3339),
		c.service, c.name, region, g.IntN(255), c.agent, c.outcome, g.uuid(), g.uuid())
}

// change makes the flapping roles lose and regain a policy three times. Later turns each attach it to a new role.
func change(turn int) call {
	role, name := fmt.Sprint("app-", turn), "AttachRolePolicy"
	if turn < flapChanges {
		role = fmt.Sprint("flapping-", turn%flapping)
		if round := turn / flapping; round%2 == 0 {
			name = "DetachRolePolicy"
		}
	}
	return call{"crossplane", crossplaneAgent, "iam", name, fmt.Sprintf(changeFormat, role)}
}

// ordinary is a call of no interest. Between them these have what makes real ones slow to read: text that does not
// compress, JSON inside strings, and many small nested members.
func (g generator) ordinary(role string) call {
	switch g.IntN(6) {
	case 0:
		token := g.letters("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 400)
		return call{role, javaAgent, "sts", "AssumeRole", fmt.Sprintf(assumeRoleFormat, account, role, token)}
	case 1:
		return call{role, javaAgent, "kms", "Decrypt", fmt.Sprintf(decryptFormat, role, g.uuid())}
	case 2:
		statement := fmt.Sprintf(statementFormat, account, role)
		policy := "{\n  \"Statement\": [" + strings.Repeat(statement+",\n", g.IntN(6)) + statement + "]\n}"
		return call{role, javaAgent, "glue", "PutResourcePolicy", fmt.Sprintf(gluePolicyFormat, policy)}
	case 3:
		return call{role, javaAgent, "ecs", "CreateCluster", fmt.Sprintf(createClusterFormat, role)}
	default:
		instances := make([]string, 1+g.IntN(4))
		for i := range instances {
			instances[i] = fmt.Sprintf(instanceFormat, g.hex(17), i, g.IntN(255), g.IntN(255), g.hex(17), role)
		}
		outcome := fmt.Sprintf(runInstancesFormat, g.uuid(), strings.Join(instances, ","))
		return call{role, javaAgent, "ec2", "RunInstances", outcome}
	}
}
