package logfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"holdfast/internal/core/fact"
)

const (
	callerARN  = "arn:aws:sts::123456789012:assumed-role/ci/run-1"
	detachLine = `{"eventVersion":"1.10","eventTime":"2026-03-02T09:00:00Z","eventSource":"iam.amazonaws.com",` +
		`"eventName":"DetachRolePolicy","requestParameters":{"roleName":"web","policyArn":"` + policyARN + `"}}`
	unmapped = `time="2026-03-02T09:00:00Z" level=warning msg="access denied" ` +
		`arn="arn:aws:iam::123456789012:role/web" error="ARN is not mapped"`
	forbidden = `{"kind":"Event","auditID":"a","verb":"list","user":{"username":"system:serviceaccount:ns:web"},` +
		`"objectRef":{"resource":"pods"},"responseStatus":{"code":403},` +
		`"annotations":{"authorization.k8s.io/decision":"forbid"},"requestReceivedTimestamp":"2026-03-02T09:00:00Z"}`
)

func csvQuote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// factsIn reads a text as a scan would.
func factsIn(t *testing.T, text string) ([]*fact.Fact, Summary) {
	t.Helper()
	var all []*fact.Fact
	summary, err := new(Reader).Read(strings.NewReader(text), func(e *Entry) error {
		if e.CloudTrail == nil {
			facts, err := e.Log.Parse(e.Kube, e.Logged)
			all = append(all, facts...)
			return err
		}
		e.Record.CopyStrings()
		facts, err := e.Record.Facts()
		all = append(all, facts...)
		return errors.Join(e.Err, err)
	})
	if err != nil || len(summary.Problems) > 0 {
		t.Fatal(err, summary.Problems)
	}
	return all, summary
}

var nine = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func TestWholeLinesInEveryWrapping(t *testing.T) {
	ops := map[string]fact.Op{detachLine: fact.OpRemove, unmapped: fact.OpUnmapped, forbidden: fact.OpDeny}
	for line, op := range ops {
		cells := `[{"field":"@timestamp","value":"2026-03-02 09:00:00.000"},{"field":"@message","value":` + quote(line) + `}]`
		for name, text := range map[string]string{
			"Insights CSV":     "@timestamp,@message\n2026-03-02 09:00:00.000," + csvQuote(line) + "\n",
			"only the message": "@message\n" + csvQuote(line) + "\n",
			"log viewer":       "timestamp,message,logStreamName\n1772442000000," + csvQuote(line+"\n") + ",s\n",
			"Insights JSON":    indent(`[{"@timestamp":"2026-03-02 09:00:00.000","@message":` + quote(line) + `}]`),
			"Insights Markdown": "**CloudWatch Logs Insights**\n\n| @timestamp | @message |\n| --- | --- |\n" +
				"| 2026-03-02 09:00:00.000 | " + line + " |\n",
			"query results":     indent(`{"results":[` + cells + `],"status":"Complete"}`),
			"--query results":   `[` + cells + `]`,
			"results as text":   "Complete\nRESULTS\t@timestamp\t2026-03-02 09:00:00.000\nRESULTS\t@message\t" + line + "\n",
			"events as text":    "EVENTS\tASIAEXAMPLE\t" + line + "\tid\tName\nRESOURCES\tweb\tAWS::IAM::Role\n",
			"a list of strings": indent(`[` + quote(line) + `]`),
			"a list of lists":   indent(`[["2026-03-02T09:00:00Z",` + quote(line) + `]]`),
			"a renamed member":  `[{"at":1,"e":` + quote(line) + `}]`,
			"jq with no -r":     quote(line) + "\n",
			"kubectl --prefix":  "[pod/api-0/audit] starting\n[pod/api-0/audit] " + line + "\n",
			"stern":             "+ api-0 › audit\n\x1b[32mapi-0\x1b[0m audit " + line + "\n",
			"a container's log": "2026-03-02T09:00:00.1Z stdout F " + line + "\n",
			"Docker's log":      `{"log":` + quote(line+"\n") + `,"stream":"stdout"}`,
			"a ticket":          "```json\n" + line + "\n```\n",
			"grep":              "logs/a.log:12:" + line + "\n",
		} {
			t.Run(fmt.Sprint(op, " in ", name), func(t *testing.T) {
				facts, _ := factsIn(t, text)
				if len(facts) != 1 || facts[0].Op != op || !facts[0].Time.Equal(nine) {
					t.Errorf("got %+v", facts)
				}
			})
		}
	}
}

func TestSomeColumnsOfARecord(t *testing.T) {
	const parameters = `{"roleName":"web","policyArn":"` + policyARN + `"}`
	const printed = `{roleName=web, policyArn=` + policyARN + `}`
	for name, text := range map[string]string{
		"Athena": "eventtime,eventname,arn,requestparameters\n" +
			"2026-03-02T09:00:00Z,DetachRolePolicy," + callerARN + "," + csvQuote(parameters),
		"picked parameters": "event_time,event_name,caller,role_name,policy_arn\n" +
			`"March 2, 2026, 01:00:00 PST",DetachRolePolicy,` + callerARN + ",web," + policyARN,
		"Insights' fields": "@timestamp,eventName,userIdentity.arn,requestParameters.roleName,requestParameters.policyArn\n" +
			"2026-03-02 09:00:00.000,DetachRolePolicy," + callerARN + ",web," + policyARN,
		"jq": `{"eventTime":"2026-03-02T09:00:00Z","eventName":"DetachRolePolicy","userIdentity":{"arn":"` + callerARN +
			`"},"requestParameters":` + parameters + `}`,
		"jq with its own names": `{"time":"2026-03-02T09:00:00Z","event":"DetachRolePolicy","who":"` + callerARN +
			`","role":"web","policy":"` + policyARN + `"}`,
		"a whole record, flattened": `{"eventVersion":"1.10","eventTime":"2026-03-02T09:00:00Z","userIdentity.arn":"` +
			callerARN + `","eventSource":"iam.amazonaws.com","eventName":"DetachRolePolicy",` +
			`"requestParameters.roleName":"web","requestParameters.policyArn":"` + policyARN + `"}`,
		"a whole record's time in words": strings.Replace(detachLine, `2026-03-02T09:00:00Z"`,
			`March 2, 2026, 10:00:00 (UTC+01:00)","userIdentity":{"arn":"`+callerARN+`"}`, 1),
		"Athena as JSON": `{"eventversion":"1.10","eventtime":"2026-03-02T09:00:00Z","eventsource":"iam.amazonaws.com",` +
			`"eventname":"DetachRolePolicy","useridentity":"{arn=` + callerARN + `}",` +
			`"requestparameters":` + quote(parameters) + `}`,
		"a printed identity alone": strings.Replace(detachLine, `"eventName"`,
			`"userIdentity":"{arn=`+callerARN+`}","eventName"`, 1),
		"Lake": `{"QueryStatus":"FINISHED","QueryResultRows":[[{"eventTime":"2026-03-02 09:00:00.000"},` +
			`{"eventName":"DetachRolePolicy"},{"arn":"` + callerARN + `"},{"requestParameters":"` + printed + `"}]]}`,
		"Athena's results": `{"ResultSet":{"Rows":[{"Data":[{"VarCharValue":"eventtime"},{"VarCharValue":"eventname"},` +
			`{"VarCharValue":"errorcode"},{"VarCharValue":"arn"},{"VarCharValue":"requestparameters"}]},` +
			`{"Data":[{"VarCharValue":"2026-03-02T09:00:00Z"},{"VarCharValue":"DetachRolePolicy"},{},` +
			`{"VarCharValue":"` + callerARN + `"},{"VarCharValue":` + quote(parameters) + `}]}]}}`,
		"the resources' names alone": `{"Time":"2026-03-02T10:00:00+01:00","Event":"DetachRolePolicy","User":"run-1",` +
			`"Resources":["` + policyARN + `","web"]}`,
		"lookup-events with --query": `[{"EventTime":1772442000.0,"EventName":"DetachRolePolicy","Username":"run-1",` +
			`"Resources":[{"ResourceType":"AWS::IAM::Role","ResourceName":"web"},` +
			`{"ResourceType":"AWS::IAM::Policy","ResourceName":"` + policyARN + `"}]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			facts, _ := factsIn(t, text)
			if len(facts) != 1 {
				t.Fatalf("got %+v", facts)
			}
			f := facts[0]
			isTheDetach := f.Op == fact.OpRemove && f.Holder == "role/web" && f.Grant == policyARN && f.Time.Equal(nine)
			if !isTheDetach || !strings.Contains(fmt.Sprintf("%#v", f.Actor), "run-1") {
				t.Errorf("got %+v", f)
			}
		})
	}
}

func TestLakeLeavesJSONInsideItsMaps(t *testing.T) {
	const document = "{\n  \"Statement\": [{\"Effect\": \"Allow\", \"Action\": \"s3:*\", \"Resource\": \"*\"}]\n}\n"
	facts, _ := factsIn(t, "eventTime,eventName,requestParameters\n2026-03-02 09:00:00.000,CreatePolicyVersion,"+
		csvQuote("{policyDocument="+document+", policyArn=arn:aws:iam::123456789012:policy/p, setAsDefault=true}")+
		"\n2026-03-02 09:00:00.000,TagRole,"+csvQuote("{roleName=true, tags=[{key=stack, value=true}]}"))
	if len(facts) != 2 || !strings.Contains(facts[0].Document, "s3:*") || facts[1].Tags["stack"] != "true" {
		t.Errorf("got %+v", facts)
	}
}

func TestFlattenedAuditEvents(t *testing.T) {
	facts, _ := factsIn(t, "@timestamp,@log,verb,user.username,objectRef.resource,responseStatus.code,"+
		"annotations.authorization.k8s.io/decision\n"+
		"2026-03-02 09:00:00.000,123456789012:/aws/eks/prod/cluster,list,system:serviceaccount:ns:web,pods,403,forbid")
	if len(facts) != 1 || facts[0].Refused() != "list pods" || facts[0].Cluster.Name != "prod" ||
		facts[0].Account != "123456789012" || !facts[0].Time.Equal(nine) {
		t.Errorf("got %+v", facts)
	}
}

func TestWhatAnInputLacksIsSaid(t *testing.T) {
	const at = `{"eventTime":"2026-03-02T09:00:00Z",`
	cells := `[[{"field":"@message","value":` + quote(audit("a")) + `}]]`
	for text, want := range map[string]string{
		at + `"eventName":"DeleteCluster","requestParameters":{"cluster":"ecs"}}`:               "may be any service's",
		at + `"eventName":"DeleteUser","awsRegion":"eu-west-1","userName":"a","groupName":"b"}`: "any service's",
		at + `"eventName":"GetThing","errorCode":"AccessDenied","arn":"` + callerARN + `"}`:     "have neither",
		`{"results":` + cells + `,"status":"Running"}`:                                          "status was Running",
		`{"results":` + cells + `,"statistics":{"recordsMatched":40.0}}`:                        "matched 40 lines",
		`{"Events":[],"NextToken":"abc"}`:                                                       "one page",
	} {
		facts, summary := factsIn(t, text)
		if len(facts) > 0 || !strings.Contains(strings.Join(summary.Notes, "\n"), want) {
			t.Errorf("%s: facts %+v, notes %q", text, facts, summary.Notes)
		}
	}
}

func TestAFormThatCannotBeReadNamesOneThatCan(t *testing.T) {
	const lookup = "`aws cloudtrail lookup-events --output json`"
	for text, want := range map[string]string{
		"--------------------\n|   LookupEvents   |\n+------+\n| DetachRolePolicy |": lookup,
		"--------------------\n|  FilterLogEvents |\n+------+\n":                     "filter-log-events --output json",
		"Events:\n- CloudTrailEvent: '" + detachLine + "'\n":                         lookup,
		"2026-03-02T09:00:00+00:00\tDetachRolePolicy\trun-1\n":                       lookup,
		indent(`[["DetachRolePolicy","2026-03-02T09:00:00+00:00","run-1"]]`):         lookup,
		wide(detachLine, unicode.LittleEndian, unicode.IgnoreBOM):                    "save it as UTF-8",
		wide(forbidden, unicode.BigEndian, unicode.IgnoreBOM):                        "save it as UTF-8",
		`{"eventName":"DetachRolePolicy","roleName":"web"}`:                          "no eventTime",
	} {
		if got := readFrom(strings.NewReader(text)); !strings.Contains(got.problems(), want) {
			t.Errorf("%s: got %s, %v", text, got.problems(), got.err)
		}
	}
}

func TestOtherFilesAreStillNotLogs(t *testing.T) {
	for _, text := range []string{
		"timestamp,message\n1772442000000,started\n",
		`{"time":"2026-03-02T09:00:00Z","name":"build","status":"Running","results":[[1,2]]}`,
		"# Notes\n\nRun `echo " + detachLine + "`.\n",
		"name,date\nana,2026-03-02 09:00\n",
	} {
		if got := readFrom(strings.NewReader(text)); got.err == nil {
			t.Errorf("%q was taken for a log", text)
		}
	}
}
