package kubeaudit

import (
	"encoding/json"
	"strings"

	"holdfast/internal/core/fact"
)

// deleteCollection is the verb that deletes many objects of one kind at once, as happens to all that is in a namespace
// when that is deleted.
const deleteCollection = "deletecollection"

// deletedCollection reads which objects a deletecollection took. It reports false for any other event, and for a call
// that failed or is known to have found nothing.
func (e *event) deletedCollection() (fact.Selection, bool) {
	if e.Verb != deleteCollection || !e.tookEffect() {
		return fact.Selection{}, false
	}
	var list struct {
		Kind  string
		Items []struct{ Metadata struct{ Name string } }
	}
	if json.Unmarshal(e.Response, &list) == nil && strings.HasSuffix(list.Kind, "List") {
		var names []string
		for _, item := range list.Items {
			names = append(names, item.Metadata.Name)
		}
		return fact.Selection{Names: names}, len(names) > 0
	}
	query := e.query()
	selection := fact.Selection{Labels: query.Get("labelSelector"), Fields: query.Get("fieldSelector")}
	if selection.Fields == "" && e.Object.Name != "" {
		selection.Fields = "metadata.name=" + e.Object.Name
	}
	return selection, true
}
