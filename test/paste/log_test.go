package paste

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"holdfast/test/emulator/records"
)

const (
	account   = "123456789012"
	iamSource = "iam.amazonaws.com"
	eksSource = "eks.amazonaws.com"
	terraform = "APN/1.0 HashiCorp/1.0 Terraform/1.9.5"
)

// record is the part of a CloudTrail record that these tests read and write.
type record struct {
	Version      string    `json:"eventVersion"`
	ID           string    `json:"eventID"`
	Time         time.Time `json:"eventTime"`
	Source       string    `json:"eventSource"`
	Name         string    `json:"eventName"`
	Region       string    `json:"awsRegion"`
	Account      string    `json:"recipientAccountId"`
	Agent        string    `json:"userAgent"`
	Identity     object    `json:"userIdentity"`
	Parameters   object    `json:"requestParameters"`
	Response     object    `json:"responseElements"`
	ErrorCode    string    `json:"errorCode,omitempty"`
	ErrorMessage string    `json:"errorMessage,omitempty"`
}

// MarshalJSON writes the record with every field that AWS gives it.
func (r record) MarshalJSON() ([]byte, error) {
	type fields record // which lacks this method
	text, err := json.Marshal(fields(r))
	if err != nil {
		return nil, err
	}
	return records.Complete(text), nil
}

func newRecord(id string, at time.Time, account, name string, parameters object) record {
	return record{
		Version: "1.10", ID: id, Time: at, Source: iamSource, Name: name, Region: "us-east-1", Account: account,
		Agent: terraform, Parameters: parameters,
		Identity: object{"type": "AssumedRole", "accountId": account},
	}
}

// readTrail returns the CloudTrail records in a folder, in order of time.
func readTrail(t *testing.T, folder string) []record {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(folder, "*.json"))
	if err != nil {
		t.Fatal(err)
	}
	var all []record
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var trail struct{ Records []record }
		if err := json.Unmarshal(text, &trail); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		all = append(all, trail.Records...)
	}
	slices.SortStableFunc(all, func(a, b record) int { return a.Time.Compare(b.Time) })
	return all
}

func writeJSON(t *testing.T, path string, value any) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// story writes a log, ten minutes to a call, so that no two calls share a run.
type story struct {
	t       *testing.T
	folder  string
	now     time.Time
	caller  string
	agent   string
	records []record
}

func newStory(t *testing.T) *story {
	return &story{
		t: t, folder: t.TempDir(), now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), caller: "ci", agent: terraform,
	}
}

func (s *story) call(name string, parameters object) *record {
	s.now = s.now.Add(10 * time.Minute)
	r := newRecord(fmt.Sprint("event-", len(s.records)), s.now, account, name, parameters)
	r.Agent, r.Identity["arn"] = s.agent, "arn:aws:sts::"+account+":assumed-role/"+s.caller+"/run"
	s.records = append(s.records, r)
	return &s.records[len(s.records)-1]
}

func (s *story) createApp() {
	const name = "app"
	r := s.call("CreateRole", object{"roleName": name, "assumeRolePolicyDocument": trusting("ec2")})
	r.Response = object{"role": object{"arn": roleARN(name), "roleId": fmt.Sprint("AROA", len(s.records))}}
}

func (s *story) putOnApp(name, document string) {
	s.call("PutRolePolicy", object{"roleName": "app", "policyName": name, "policyDocument": document})
}

func (s *story) createPolicy(path, name, document string) string {
	arn := "arn:aws:iam::" + account + ":policy" + path + name
	r := s.call("CreatePolicy", object{"policyName": name, "path": path, "policyDocument": document})
	r.Response = object{"policy": object{"arn": arn, "defaultVersionId": "v1"}}
	return arn
}

func (s *story) version(arn string, number int, document string) {
	r := s.call("CreatePolicyVersion", object{"policyArn": arn, "policyDocument": document, "setAsDefault": true})
	r.Response = object{"policyVersion": object{"versionId": fmt.Sprint("v", number), "isDefaultVersion": true}}
}

func (s *story) deny(role, action, resource string) {
	r := s.call("GetObject", nil)
	caller := "arn:aws:sts::" + account + ":assumed-role/" + role + "/work"
	r.Source, r.Identity["arn"], r.ErrorCode = "s3.amazonaws.com", caller, "AccessDenied"
	r.ErrorMessage = fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %s because no "+
		"identity-based policy allows the %[2]s action", caller, action, resource)
}

// onEntry makes a call on a role's access entry in the cluster prod.
func (s *story) onEntry(name, role string, parameters object) {
	parameters["name"], parameters["principalArn"] = "prod", roleARN(role)
	s.call(name, parameters).Source = eksSource
}

// writeAWSAuth logs an update of aws-auth in the cluster prod, or its creation if there has been none.
func (s *story) writeAWSAuth(user, mapRoles string) {
	s.now = s.now.Add(10 * time.Minute)
	id := s.now.Format("audit-1504")
	entry, _ := json.Marshal(object{ // plain data cannot fail
		"auditID": id, "verb": "update", "user": object{"username": user}, "userAgent": terraform,
		"requestReceivedTimestamp": s.now.Format("2006-01-02T15:04:05.000000Z"), "responseStatus": object{"code": 200},
		"objectRef": object{"resource": "configmaps", "name": "aws-auth", "namespace": "kube-system"},
		"responseObject": object{
			"kind": "ConfigMap", "metadata": object{"name": "aws-auth"}, "data": object{"mapRoles": mapRoles},
		},
	})
	writeJSON(s.t, filepath.Join(s.folder, id+".json"), json.RawMessage(records.CompleteAudit(entry)))
}

// paste writes the log out, and pastes what a scan of it prints.
func (s *story) paste(flags ...string) *pasted {
	s.t.Helper()
	if len(s.records) > 0 {
		writeJSON(s.t, filepath.Join(s.folder, "trail.json"), object{"Records": s.records})
	}
	p := paste(s.t, s.folder, flags)
	if len(p.blocks) == 0 {
		s.t.Fatalf("the report has no command:\n%s", p.report)
	}
	return p
}

func roleARN(name string) string { return "arn:aws:iam::" + account + ":role/" + name }

func allow(resource any, actions ...string) string {
	statement := object{"Effect": "Allow", "Action": actions, "Resource": resource}
	text, _ := json.Marshal(object{"Version": "2012-10-17", "Statement": []object{statement}}) // plain data cannot fail
	return string(text)
}

func trusting(service string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",` +
		`"Principal":{"Service":"` + service + `.amazonaws.com"}}]}`
}

// buckets lists the objects of n buckets, at about 60 characters each.
func buckets(n int) []string {
	var arns []string
	for i := range n {
		arns = append(arns, fmt.Sprintf("arn:aws:s3:::the-company-data-lake-of-department-%04d/*", i))
	}
	return arns
}
