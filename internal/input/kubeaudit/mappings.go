package kubeaudit

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	nodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/yamlsize"
)

// authList is one of aws-auth's two lists.
type authList struct {
	name     string
	arnKey   string // the key that names an item's principal
	otherKey string // the key that does so in the other list
}

var (
	rolesList = authList{fact.MapRoles, "rolearn", "userarn"}
	usersList = authList{fact.MapUsers, "userarn", "rolearn"}
)

// ParseAuthMap reads mapRoles and mapUsers as the authenticator does. Each list is read by itself: its YAML or JSON
// is made JSON, in which a repeated key takes its last value, and that is decoded without regard to the case of keys.
// A list that does not parse maps nobody, and any other flaw loses only its own item. What a text means to map and
// does not is in Ignored, so that a lockout can name its cause.
func ParseAuthMap(mapRoles, mapUsers string) fact.AuthMap {
	var auth fact.AuthMap
	rolesList.read(mapRoles, &auth)
	usersList.read(mapUsers, &auth)
	return auth
}

func (l authList) read(text string, auth *fact.AuthMap) {
	items, err := splitItems(text)
	if err != nil {
		l.readBroken(text, err, auth)
		return
	}
	for _, item := range items {
		m := l.readItem(item)
		switch {
		case !namesHolder(m.ARN):
		case m.Flaw == "":
			auth.Mappings = append(auth.Mappings, m.Mapping)
		default:
			auth.Ignored = append(auth.Ignored, m)
		}
	}
	if strings.Count(text, "arn:aws") > len(items) { // else no ARN is unaccounted for, and a second parse is saved
		auth.Ignored = append(auth.Ignored, l.overwritten(text)...)
	}
}

func namesHolder(arn string) bool {
	_, isHolder := fact.HolderOfARN(arn)
	return isHolder
}

// splitItems returns each item of a list as JSON.
func splitItems(text string) ([]json.RawMessage, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		text = strings.NewReplacer("\t", " ", `\/`, "/").Replace(text) // JSON allows these, and YAML may not
	}
	if err := checkAliases(text); err != nil {
		return nil, err
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil && string(data) != `""` {
		return nil, errors.New("it is not a list")
	}
	return items, nil
}

// checkAliases refuses a list whose aliases multiply. An alias needs an anchor, which almost no list has.
func checkAliases(text string) error {
	if !strings.Contains(text, "&") {
		return nil
	}
	var document nodes.Node
	if err := nodes.Unmarshal([]byte(text), &document); err != nil {
		return err
	}
	return new(yamlsize.Aliases).Add(&document)
}

// readItem decodes one item, and sets the result's Flaw if the authenticator would not use it.
func (l authList) readItem(data json.RawMessage) fact.IgnoredMapping {
	var item struct {
		RoleARN  string   `json:"rolearn"`
		UserARN  string   `json:"userarn"`
		Username string   `json:"username"`
		Groups   []string `json:"groups"`
	}
	err := json.Unmarshal(data, &item) // this goes on after a value of the wrong type
	arns := map[string]string{rolesList.arnKey: item.RoleARN, usersList.arnKey: item.UserARN}
	m := fact.IgnoredMapping{
		Mapping: fact.Mapping{ARN: arns[l.arnKey], Username: item.Username, Groups: item.Groups},
		List:    l.name,
	}
	if m.ARN == "" && arns[l.otherKey] != "" {
		m.ARN, m.Flaw, m.Key = arns[l.otherKey], fact.FlawWrongList, l.otherKey
		return m
	}
	if wrongType, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		m.Flaw = fact.FlawWrongType
		m.Key = cmp.Or(wrongType.Field, "item") // the item itself may be a word and not a map
		m.Groups = slices.DeleteFunc(m.Groups, func(group string) bool { return group == "" })
		if m.ARN == "" {
			m.ARN = mappedARN.FindString(string(data))
		}
	}
	return m
}

// overwritten lists the ARNs that a later one in the same item replaces, as when the dash before that is missing.
// JSON has no trace of them, so this looks at the YAML's own tree.
func (l authList) overwritten(text string) []fact.IgnoredMapping {
	var items []nodes.Node
	if err := nodes.Unmarshal([]byte(text), &items); err != nil {
		return nil
	}
	var lost []fact.IgnoredMapping
	for _, item := range items {
		previous := ""
		for i := 0; i+1 < len(item.Content); i += 2 { // keys and values take turns
			key, value := item.Content[i].Value, item.Content[i+1].Value
			if key != l.arnKey {
				continue
			}
			if previous != value && namesHolder(previous) {
				m := fact.Mapping{ARN: previous}
				lost = append(lost, fact.IgnoredMapping{Mapping: m, Flaw: fact.FlawRepeatedKey, List: l.name, Key: key})
			}
			previous = value
		}
	}
	return lost
}

var (
	mappedARN = regexp.MustCompile(`arn:aws[\w-]*:iam::\d{12}:(?:role|user)/[\w+=.@/-]+`)
	// quotedInput matches where the parser's errors repeat the text that they are about.
	quotedInput = regexp.MustCompile("`[^`]*` |(: map\\[|: \\[\\]|, key: ).*")
)

// readBroken records why a list does not parse, and the ARNs that its text names.
func (l authList) readBroken(text string, err error, auth *fact.AuthMap) {
	if auth.Broken == "" {
		reason := strings.Join(strings.Fields(quotedInput.ReplaceAllString(err.Error(), "")), " ")
		auth.Broken = finding.Clip(l.name+": "+strings.TrimPrefix(reason, "yaml: "), 200)
	}
	for _, arn := range mappedARN.FindAllString(text, -1) {
		if namesHolder(arn) {
			m := fact.Mapping{ARN: strings.Clone(arn)}
			auth.Ignored = append(auth.Ignored, fact.IgnoredMapping{Mapping: m, Flaw: fact.FlawSyntax, List: l.name})
		}
	}
}
