package ingest

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const containers = `[{"name":"web","command":["` + secretPart + `"],"environment":[{"name":"A","value":"` +
	secretPart + `"}]}]`

func registration(more string) string {
	return call("1", "ecs", "RegisterTaskDefinition",
		`"requestParameters":{"family":"web","taskRoleArn":"app","containerDefinitions":`+containers+`},`+
			`"responseElements":{"taskDefinition":{"taskDefinitionArn":"web:7","containerDefinitions":`+containers+`}}`+more)
}

func TestNothingThatIngestWritesHoldsAContainersEnvironment(t *testing.T) {
	event := registration("")
	const refused = `,"errorCode":"AccessDenied","errorMessage":"not authorized"`
	for name, body := range map[string]string{
		"whole":                event,
		"from another account": strings.Replace(event, `"eventID"`, `"recipientAccountId":"210987654321","eventID"`, 1),
		"from another source":  strings.Replace(event, "aws.ecs", "aws.iam", 1),
		"from the future":      strings.Replace(event, "2026-", "2126-", 1),
		"with a wrong type":    strings.Replace(event, `"app"`, `{"a":"`+secretPart+`"}`, 1),
		"with a wrong time":    registration(`,"eventTime":7`),
		"rejected by ECS":      registration(`,"errorCode":"ClientException","errorMessage":"bad value ` + secretPart + `"`),
		"rejected, and not ours": strings.Replace(
			registration(`,"errorCode":"ClientException","errorMessage":"`+secretPart+`"`), account, "x", 1),
		"a refused task":  call("1", "ecs", "RunTask", `"requestParameters":{"overrides":`+containers+`}`+refused),
		"cut short":       event[:strings.Index(event, secretPart)+len(secretPart)],
		"inside a string": strconv.Quote(event),
		"in a CSV row":    "ecs.amazonaws.com," + containers,
	} {
		for _, broken := range []string{"AddChange", "AddDenials"} {
			w, letters := newWorld(t), &letterBox{}
			in := w.ingester()
			in.DeadLetters, w.broken = letters, broken
			in.Handle(t.Context(), now, []Message{{ID: "1", Body: body, Deliveries: MaxDeliveries}})
			parsed, _ := in.parse(Message{Body: body})
			facts, _ := json.Marshal(parsed.facts)
			written := strings.Join(slices.Concat(letters.bodies, letters.reasons), "\n") + w.log.String() + string(facts)
			if strings.Contains(written, secretPart) {
				t.Errorf("%s: this was written:\n%s", name, written)
			}
		}
	}
}

func TestADeadLetterOfECSsGivesTheSameFacts(t *testing.T) {
	w, letters := newWorld(t), &letterBox{}
	in := w.ingester()
	in.DeadLetters, w.broken = letters, "AddChange"
	update := call("2", "ecs", "UpdateService",
		`"requestParameters":{"cluster":"prod","service":"shop","taskDefinition":"web"},`+
			`"responseElements":{"service":{"taskDefinition":"web:7"}}`)
	for i, body := range []string{registration(""), update} {
		in.Handle(t.Context(), now, []Message{{ID: "1", Body: body, Deliveries: MaxDeliveries}})
		want, _ := in.parse(Message{Body: body})
		got, err := in.parse(Message{Body: letters.bodies[i]})
		if diff := cmp.Diff(want.facts, got.facts); diff != "" || err != nil || len(got.facts) != 1 {
			t.Errorf("%s gives %v:\n%s", letters.bodies[i], err, diff)
		}
	}
}

func TestAnotherServicesEventThatNamesECSIsKeptWhole(t *testing.T) {
	body := call("1", "iam", "CreateRole", `"requestParameters":{"assumeRolePolicyDocument":"ecs.amazonaws.com"}`)
	if got := fitToKeep(body); got != body {
		t.Errorf("got %s", got)
	}
}
