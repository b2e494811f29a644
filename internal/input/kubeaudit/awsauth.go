package kubeaudit

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// authWrite reads a write of kube-system/aws-auth, or a create of it that failed because it exists.
func (e *event) authWrite() *fact.Fact {
	if e.Object.Resource != "configmaps" || e.Object.Namespace != "kube-system" {
		return nil
	}
	object, whole := body[struct{ Data map[string]string }](e)
	switch {
	case e.Object.Name != "aws-auth" || e.isDryRun():
		return nil
	case e.Verb == "create" && e.Status.Code == 409:
		return &fact.Fact{Op: fact.OpAuthRejected}
	case !e.wrote():
		return nil
	}
	auth := fact.AuthMap{}
	if e.Verb != "delete" {
		auth = ParseAuthMap(object.Data["mapRoles"], object.Data["mapUsers"])
		auth.Unknown, auth.Created = !whole, e.created()
	}
	return &fact.Fact{Op: fact.OpAuthWrite, Auth: &auth}
}

var (
	mappedARN = regexp.MustCompile(`arn:aws[\w-]*:iam::\d{12}:(?:role|user)/[\w+=.@/-]+`)
	quoted    = regexp.MustCompile("`[^`]*` ")
)

// ParseAuthMap reads mapRoles and mapUsers, each YAML or JSON. Where one does not parse, it gives the error and the
// ARNs that the text names.
func ParseAuthMap(mapRoles, mapUsers string) fact.AuthMap {
	var auth fact.AuthMap
	for _, part := range [][2]string{{"mapRoles", mapRoles}, {"mapUsers", mapUsers}} {
		mappings, err := parseMappings(part[1])
		if err != nil && auth.Broken == "" {
			reason := strings.Join(strings.Fields(quoted.ReplaceAllString(err.Error(), "")), " ")
			auth.Broken = finding.Clip(fmt.Sprintf("%s: %s", part[0], strings.TrimPrefix(reason, "yaml: ")), 200)
		}
		if err != nil {
			for _, arn := range mappedARN.FindAllString(part[1], -1) {
				if _, isHolder := fact.HolderOfARN(arn); isHolder {
					mappings = append(mappings, fact.Mapping{ARN: arn})
				}
			}
		}
		auth.Mappings = append(auth.Mappings, mappings...)
	}
	return auth
}

func parseMappings(text string) ([]fact.Mapping, error) {
	// The authenticator ignores the case of keys, and so must this.
	var items []map[string]yaml.Node
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		text = strings.NewReplacer("\t", " ", `\/`, "/").Replace(text) // JSON allows these, and YAML does not
	}
	if err := yaml.Unmarshal([]byte(text), &items); err != nil {
		return nil, err
	}
	var mappings []fact.Mapping
	for _, item := range items {
		var m fact.Mapping
		for _, key := range slices.Sorted(maps.Keys(item)) { // two keys may differ only in case
			var err error
			value := item[key]
			switch strings.ToLower(key) {
			case "rolearn", "userarn":
				err = value.Decode(&m.ARN)
			case "username":
				err = value.Decode(&m.Username)
			case "groups":
				err = value.Decode(&m.Groups)
			}
			if err != nil {
				return nil, err
			}
		}
		if _, isHolder := fact.HolderOfARN(m.ARN); isHolder {
			mappings = append(mappings, m)
		}
	}
	return mappings, nil
}
