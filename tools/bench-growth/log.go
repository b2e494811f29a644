//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"
)

const (
	account      = "123456789012"
	cluster      = "prod"
	watchedRole  = "watched"
	sharedPolicy = "arn:aws:iam::aws:policy/Shared"
	rbacGroup    = "rbac.authorization.k8s.io"
)

// object is a JSON object.
type object = map[string]any

// logWriter writes invented records, one to a line. Their times are given in seconds from a fixed start.
type logWriter struct {
	encoder *json.Encoder
	records int
	err     error
}

// writeLog writes a shape at a size to a file, and returns the number of records.
func writeLog(path string, s shape, size int) (int, error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	buffer := bufio.NewWriter(file)
	w := &logWriter{encoder: json.NewEncoder(buffer)}
	s.write(w, size)
	return w.records, errors.Join(w.err, buffer.Flush(), file.Close())
}

func (w *logWriter) write(record object) {
	w.records++
	if w.err == nil {
		w.err = w.encoder.Encode(record)
	}
}

func (w *logWriter) nextID() string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", w.records) }

func stamp(second int) string {
	return time.Date(2026, 3, 2, 0, 0, second, 0, time.UTC).Format(time.RFC3339)
}

// session is a run of Terraform, as the end of its assumed-role ARN.
func session(role string, run int) string { return fmt.Sprintf("%s/run-%d", role, run) }

// call writes a CloudTrail record of a call in a session.
func (w *logWriter) call(second int, session, service, event string, parameters object) {
	w.write(object{
		"eventID":            w.nextID(),
		"eventTime":          stamp(second),
		"eventSource":        service + ".amazonaws.com",
		"eventName":          event,
		"awsRegion":          "us-east-1",
		"recipientAccountId": account,
		"userAgent":          "APN/1.0 HashiCorp/1.0 Terraform/1.11.5 terraform-provider-aws/6.0.0",
		"userIdentity":       object{"type": "AssumedRole", "arn": "arn:aws:sts::" + account + ":assumed-role/" + session},
		"requestParameters":  parameters,
	})
}

func (w *logWriter) iam(second int, session, event string, parameters object) {
	w.call(second, session, "iam", event, parameters)
}

// deny writes a role's refused call to EC2.
func (w *logWriter) deny(second int, role, event string) {
	caller := "arn:aws:sts::" + account + ":assumed-role/" + role + "/app"
	w.write(object{
		"eventID":            w.nextID(),
		"eventTime":          stamp(second),
		"eventSource":        "ec2.amazonaws.com",
		"eventName":          event,
		"awsRegion":          "us-east-1",
		"recipientAccountId": account,
		"userIdentity":       object{"type": "AssumedRole", "arn": caller},
		"errorCode":          "Client.UnauthorizedOperation",
	})
}

// request writes the audit event of an administrator's request. Overrides replace its members.
func (w *logWriter) request(second int, verb string, target, overrides object) {
	event := object{
		"auditID":                  w.nextID(),
		"requestReceivedTimestamp": stamp(second),
		"stage":                    "ResponseComplete",
		"verb":                     verb,
		"user":                     object{"username": "admin"},
		"userAgent":                "Helm/3.16.0",
		"objectRef":                target,
		"responseStatus":           object{"code": 200},
	}
	maps.Copy(event, overrides)
	w.write(event)
}

// writeAuth writes aws-auth, mapping the roles with some numbers: from the first, up to and without the last.
func (w *logWriter) writeAuth(second, from, to int) {
	var text []byte
	for i := from; i < to; i++ {
		text = fmt.Appendf(text, "- rolearn: %s\n  username: team-%d\n  groups: [viewers]\n", roleARN(i), i)
	}
	target := object{"resource": "configmaps", "namespace": "kube-system", "name": "aws-auth"}
	body := object{"kind": "ConfigMap", "data": object{"mapRoles": string(text)}}
	w.request(second, "update", target, object{"responseObject": body})
}

func bindingIn(namespace string) object {
	return object{"apiGroup": rbacGroup, "resource": "rolebindings", "namespace": namespace, "name": "app"}
}

// bind gives the service account app in a namespace the cluster role view.
func (w *logWriter) bind(second int, namespace string) {
	w.request(second, "create", bindingIn(namespace), object{"responseObject": object{
		"kind":     "RoleBinding",
		"subjects": []object{{"kind": "ServiceAccount", "namespace": namespace, "name": "app"}},
		"roleRef":  object{"kind": "ClusterRole", "name": "view"},
	}})
}

func (w *logWriter) unbind(second int, namespace string) {
	w.request(second, "delete", bindingIn(namespace), object{"responseObject": object{"kind": "Status"}})
}

// refuse writes refusals of the service account app in a namespace, 100 seconds apart.
func (w *logWriter) refuse(second int, namespace string, times int) {
	for i := range times {
		w.request(second+100*i, "list", object{"resource": "pods", "namespace": namespace}, object{
			"user":           object{"username": "system:serviceaccount:" + namespace + ":app"},
			"responseStatus": object{"code": 403},
			"annotations":    object{"authorization.k8s.io/decision": "forbid"},
		})
	}
}

func roleName(i int) string { return fmt.Sprint("team-", i) }

func roleARN(i int) string { return "arn:aws:iam::" + account + ":role/" + roleName(i) }

func attachment(role string) object { return object{"roleName": role, "policyArn": sharedPolicy} }

// inline names an inline policy, and gives it a text that allows some actions on some resources.
func inline(role, name string, actions, resources []string) object {
	text := document(object{"Effect": "Allow", "Action": actions, "Resource": resources})
	return object{"roleName": role, "policyName": name, "policyDocument": text}
}

func document(statements ...object) string {
	text, _ := json.Marshal(object{"Version": "2012-10-17", "Statement": statements}) // strings cannot fail
	return string(text)
}

// numbered formats each number below n.
func numbered(format string, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return texts
}
