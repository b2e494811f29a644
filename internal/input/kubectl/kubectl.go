// Package kubectl reads the output of `kubectl get -o json` or `-o yaml` as a snapshot of a cluster's roles, bindings
// and service accounts. Such a file may be of one namespace or one kind, so nothing that it lacks is taken to be gone.
package kubectl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/yamlsize"
)

// Holds reports whether a text is meant to be Kubernetes objects.
func Holds(text []byte) bool { return bytes.Contains(text, []byte("apiVersion")) }

// Read gives the observations in some UTF-8 text, which is of a cluster at a time.
func Read(text []byte, cluster kubeaudit.Log, at time.Time) ([]*fact.Fact, error) {
	documents, err := documentsIn(text)
	if err != nil {
		return nil, fmt.Errorf("not the output of kubectl get -o json or -o yaml: %w", err)
	}
	var facts []*fact.Fact
	for _, object := range objectsIn(documents) {
		f, err := kubeaudit.Observe(object)
		if err != nil {
			return nil, err
		}
		if f == nil {
			continue
		}
		if f.Recall.Created.After(at.Add(fact.ClockSkew)) {
			return nil, fmt.Errorf("%s%s was created at %s, so the file is later than --snapshot-time says",
				f.Holder, f.Grant, f.Recall.Created.Format(time.RFC3339))
		}
		f.Cluster = cluster.Cluster
		facts = append(facts, inventory.StampPart(f, cluster.Account, at, string(f.Grant)))
	}
	if len(facts) == 0 {
		return nil, errors.New("it has no role, binding or service account: give the output of `kubectl get " +
			"roles,clusterroles,rolebindings,clusterrolebindings,serviceaccounts -A -o yaml`")
	}
	return facts, nil
}

// documentsIn gives each of a text's documents as JSON. Several outputs may have been appended to one file.
func documentsIn(text []byte) ([]json.RawMessage, error) {
	next := yamlDocuments(text)
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		next = func(document *json.RawMessage) error { return decoder.Decode(document) }
	}
	var documents []json.RawMessage
	for {
		var document json.RawMessage
		err := next(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func yamlDocuments(text []byte) func(*json.RawMessage) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var aliases yamlsize.Aliases
	return func(document *json.RawMessage) error {
		var node yaml.Node
		if err := decoder.Decode(&node); err != nil {
			return err
		}
		if err := aliases.Add(&node); err != nil {
			return err
		}
		var value any
		if err := node.Decode(&value); err != nil {
			return fmt.Errorf("%w\nPut a line of --- between one command's output and the next", err)
		}
		var err error
		*document, err = json.Marshal(value)
		return err
	}
}

// objectsIn replaces each list with its items.
func objectsIn(documents []json.RawMessage) []json.RawMessage {
	var objects []json.RawMessage
	for _, document := range documents {
		var list struct {
			Kind  string
			Items []json.RawMessage
		}
		if json.Unmarshal(document, &list) == nil && strings.HasSuffix(list.Kind, "List") {
			objects = append(objects, list.Items...)
		} else {
			objects = append(objects, document)
		}
	}
	return objects
}
