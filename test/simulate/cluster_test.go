package simulate

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
)

// cluster is a model of who may enter one EKS cluster, and of what its service accounts may list.
type cluster struct {
	*account
	name     string
	mapped   []string          // the roles in aws-auth
	entries  map[string]string // the id of the role that each access entry is bound to
	listable map[string][]string
	bound    map[string]bool // each service account has one role and one binding, both of its own name
}

func (s *story) cluster() *cluster {
	return &cluster{
		account:  s.account,
		name:     s.name("cluster"),
		entries:  map[string]string{},
		listable: map[string][]string{},
		bound:    map[string]bool{},
	}
}

type auditLine struct {
	user, verb, group, resource, name, object string
	code                                      int
}

func (c *cluster) audit(l auditLine) {
	namespace := "apps"
	if l.name == "aws-auth" {
		namespace = "kube-system"
	}
	c.auditIn(namespace, l)
}

func (c *cluster) auditIn(namespace string, l auditLine) {
	decision := "allow"
	if l.code == 403 {
		decision = "forbid"
	}
	if l.object == "" {
		l.object = "null"
	}
	const layout = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":%q,"stage":"ResponseComplete","verb":%q,` +
		`"user":{"username":%q},"userAgent":%q,` +
		`"objectRef":{"apiGroup":%q,"resource":%q,"namespace":%q,"name":%q},"responseStatus":{"code":%d},` +
		`"responseObject":%s,"requestReceivedTimestamp":%q,"annotations":{"authorization.k8s.io/decision":%q}}`
	c.deliver(fmt.Sprintf(layout, c.w.id(""), l.verb, l.user, terraform, l.group, l.resource, namespace, l.name, l.code,
		l.object, c.w.now.Format(time.RFC3339Nano), decision))
}

// writeAuth replaces aws-auth. A role whose name ends in "node" is mapped as one.
func (c *cluster) writeAuth(user, verb string, roles ...string) {
	var yaml strings.Builder
	for _, name := range roles {
		group := "developers"
		if strings.HasSuffix(name, "node") {
			group = "system:nodes"
		}
		fmt.Fprintf(&yaml, "- rolearn: %s\n  username: %s\n  groups: [%q]\n", c.arn(name), name, group)
	}
	c.mapped = roles
	c.audit(
		auditLine{user, verb, "", "configmaps", "aws-auth", fmt.Sprintf(`{"data":{"mapRoles":%q}}`, yaml.String()), 200},
	)
}

func (c *cluster) createEntry(by actor, name string) {
	c.entries[name] = c.roles[name].id
	c.log(
		by,
		apiCall{
			service:    "eks",
			event:      "CreateAccessEntry",
			parameters: parameters{Name: c.name, PrincipalARN: c.arn(name), Groups: []string{"developers"}},
		},
	)
}

// toggleEntry deletes a role's access entry, or creates one if it has none.
func (c *cluster) toggleEntry(by actor, name string) {
	if c.entries[name] == "" {
		c.createEntry(by, name)
		return
	}
	delete(c.entries, name)
	c.log(by,
		apiCall{service: "eks", event: "DeleteAccessEntry", parameters: parameters{Name: c.name, PrincipalARN: c.arn(name)}})
}

func (c *cluster) admits(name string) bool {
	return slices.Contains(c.mapped, name) || c.roles[name] != nil && c.entries[name] == c.roles[name].id
}

func (c *cluster) authenticate(name string) {
	if !c.admits(name) {
		c.deliver(
			fmt.Sprintf(
				`time=%q level=warning msg="access denied" arn=%q client="127.0.0.1:%d" `+
					`error="ARN is not mapped" method=POST path=/authenticate`,
				c.w.now.Format(time.RFC3339),
				c.arn(name),
				30000+c.w.rand.IntN(30000),
			),
		)
	}
}

const rbac = "rbac.authorization.k8s.io"

func (c *cluster) writeRole(verb, name string, resources ...string) {
	c.listable[name] = resources
	rules := encode([]fact.Rule{{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: resources}})
	c.audit(auditLine{"deployer", verb, rbac, "roles", name, `{"rules":` + string(rules) + `}`, 200})
}

func (c *cluster) writeBinding(verb, name string) {
	c.bound[name] = verb != "delete"
	c.audit(auditLine{"deployer", verb, rbac, "rolebindings", name,
		fmt.Sprintf(`{"roleRef":{"kind":"Role","name":%q},"subjects":[{"kind":"ServiceAccount","name":%[1]q}]}`, name), 200})
}

func (c *cluster) toggleBinding(name string) {
	if c.bound[name] {
		c.writeBinding("delete", name)
	} else {
		c.writeBinding("create", name)
	}
}

func (c *cluster) mayList(name, resource string) bool {
	return c.bound[name] && slices.Contains(c.listable[name], resource)
}

func (c *cluster) list(name, resource string) {
	if !c.mayList(name, resource) {
		c.audit(auditLine{user: "system:serviceaccount:apps:" + name, verb: "list", resource: resource, code: 403})
	}
}

func (c *cluster) create(name, resource string) {
	c.audit(
		auditLine{user: "system:serviceaccount:apps:" + name, verb: "create", resource: resource, name: "web", code: 201},
	)
}

type ownerKey struct{}

// deliver hands a line to the relay as a subscription does. Lambda tries a failed delivery again.
func (c *cluster) deliver(line string) {
	w := c.w
	facts, err := kubeaudit.Log{
		Account: c.id,
		Cluster: fact.Cluster{Region: region, Name: c.name},
	}.Parse([]byte(line), w.now)
	w.must(err)
	for _, f := range facts {
		w.emitted[idOf(f)] = f
	}
	var data bytes.Buffer
	if w.zipper == nil {
		w.zipper, _ = gzip.NewWriterLevel(nil, gzip.NoCompression)
	}
	w.zipper.Reset(&data)
	_, _ = w.zipper.Write(encode(kubeaudit.Payload{
		MessageType: "DATA_MESSAGE", Owner: c.id, LogGroup: kubeaudit.LogGroup(c.name),
		LogEvents: []kubeaudit.LogEvent{{Timestamp: w.now.UnixMilli(), Message: line}},
	}))
	w.must(w.zipper.Close())
	var attempt func()
	attempt = func() {
		var err error
		lived := w.invoke("relay", func(ctx context.Context) {
			err = w.relay.Handle(context.WithValue(ctx, ownerKey{}, c.id), data.Bytes())
		})
		w.expect(err)
		if !lived || err != nil {
			w.after(time.Minute, attempt)
		}
	}
	w.carry(false, attempt)
}

type bus struct{ *world }

func (b bus) Put(ctx context.Context, source, detailType, detail string) error {
	owner, _ := ctx.Value(ownerKey{}).(string)
	return b.call(ctx, "bus", detail, func() error {
		event := cloudtrail.Envelope{
			Source: source, DetailType: detailType, Account: owner, Region: region, Detail: []byte(detail),
		}
		b.publishEvent(string(encode(event)))
		return nil
	})
}
