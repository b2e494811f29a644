package kubeaudit

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

const awsAuthName = "aws-auth"

// authWrite reads a write of kube-system/aws-auth, or a create of it that failed because it exists.
func (e *event) authWrite() *fact.Fact {
	if e.Object.Resource != "configmaps" || e.Object.Namespace != "kube-system" {
		return nil
	}
	if selection, deleted := e.deletedCollection(); deleted {
		return authInCollection(selection)
	}
	object, whole := body[struct{ Data map[string]string }](e)
	switch {
	case e.Object.Name != awsAuthName || e.isDryRun():
		return nil
	case e.Verb == "create" && e.Status.Code == 409:
		return &fact.Fact{Op: fact.OpAuthRejected}
	case !e.wrote():
		return nil
	case e.Verb == "delete":
		return &fact.Fact{Op: fact.OpAuthWrite, Auth: &fact.AuthMap{}}
	}
	auth := ParseAuthMap(object.Data[fact.MapRoles], object.Data[fact.MapUsers])
	auth.Unknown, auth.Created = !whole, e.created()
	return &fact.Fact{Op: fact.OpAuthWrite, Auth: &auth}
}

// authInCollection reads what deleting some of kube-system's ConfigMaps did to aws-auth. Its labels are not kept, so
// after a delete by label it is not known.
func authInCollection(selection fact.Selection) *fact.Fact {
	isListed := len(selection.Names) == 0 || slices.Contains(selection.Names, awsAuthName)
	if !isListed || excludesName(selection.Fields, awsAuthName) {
		return nil
	}
	return &fact.Fact{Op: fact.OpAuthWrite, Auth: &fact.AuthMap{Unknown: selection.Labels != ""}}
}

// excludesName reports whether a field selector leaves out the object with a name.
func excludesName(fieldSelector, name string) bool {
	for term := range strings.SplitSeq(fieldSelector, ",") {
		if other, found := strings.CutPrefix(term, "metadata.name!="); found && other == name {
			return true
		}
		if only, found := strings.CutPrefix(term, "metadata.name="); found && strings.TrimPrefix(only, "=") != name {
			return true
		}
	}
	return false
}
