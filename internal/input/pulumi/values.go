package pulumi

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/plan"
	"holdfast/internal/core/service"
	"holdfast/internal/input/attribute"
)

// How a preview writes what it does not show. A stack's state marks a secret with the key instead.
const (
	unknownValue = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
	secretValue  = "[secret]"
	signatureKey = "4dabf18193072939515e22adb298388d"
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// irregularTypes and irregularKeys have the names that do not follow from Pulumi's.
	irregularTypes = map[string]string{
		"aws_iam_open_id_connect_provider": "aws_iam_openid_connect_provider",
		"aws_rds_instance":                 "aws_db_instance",
		"aws_ec2_instance":                 "aws_instance",
		"kubernetes_config_map_patch":      "kubernetes_config_map_v1_data",
		"kubernetes_service_account_patch": "kubernetes_service_account",
	}
	irregularKeys = map[string]string{
		"inlinePolicies":          "inline_policy",
		"clientIdLists":           "client_id_list",
		"podIdentityAssociations": "pod_identity_association",
	}
	// userKeyed are the properties whose keys are the user's own, and are not respelled.
	userKeyed = []string{"tags", "tagsAll", "data", "annotations", "labels"}
	// computed are the attributes that keep their value when the code does not set them.
	computed = []string{
		"arn", "name", "path", "url", "statement_id", "type", "tags_all",
		"managed_policy_arns", "inline_policy", "attachment_count", "kubernetes_groups", "access_config",
	}
	// computesPolicy are the types whose policy is such an attribute too. Any other loses a policy that the code drops.
	computesPolicy []string
	// nameKeys has the argument that names each service's own resources.
	nameKeys = map[string]string{}
	// notSingle are the arguments that hold lists or maps, which no one symbol can stand for.
	notSingle = []string{
		"roles", "users", "groups", "managed_policy_arns", "inline_policy", "policy_arns", "policy_names",
		"kubernetes_groups", "namespaces", "data", "mapRoles", "mapUsers", "metadata", "annotations", "access_scope",
	}
)

// The tables get their rows for the types that package service describes.
func init() {
	for _, s := range service.All() {
		maps.Copy(irregularKeys, s.PulumiNames)
		for _, t := range s.Terraform {
			if !t.Is {
				continue
			}
			nameKeys[t.Type] = string(t.Name)
			if t.Policy != "" {
				computesPolicy = append(computesPolicy, t.Type)
			}
		}
	}
}

func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2"))
}

// terraformType respells a token, such as aws:iam/rolePolicy:RolePolicy. It is empty for another provider's.
func terraformType(token string) string {
	parts := strings.Split(token, ":")
	if len(parts) != 3 {
		return ""
	}
	module, _, _ := strings.Cut(parts[1], "/")
	name := snakeCase(strings.TrimSuffix(parts[2], "V2"))
	switch parts[0] {
	case "aws":
		name = "aws_" + module + "_" + name
	case "aws-native":
		name = "awscc_" + module + "_" + name
	case "kubernetes":
		name = "kubernetes_" + name
		if module != "core" && module != "rbac.authorization.k8s.io" {
			name = "kubernetes_manifest" // Crossplane's and ACK's kinds are among these
		}
		if module == "rbac.authorization.k8s.io" {
			name = strings.TrimSuffix(name, "_patch")
		}
	default:
		return ""
	}
	if irregular, is := irregularTypes[name]; is {
		return irregular
	}
	return name
}

// properties is a state's inputs or outputs, respelled. A secret is Unknown and Secret, and its value is never read.
type properties map[string]attribute.Value

func readProperties(raw json.RawMessage, resourceType string) properties {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var decoded map[string]any
	_ = decoder.Decode(&decoded) // the whole preview has parsed, so this is only absent or no object
	p := properties(toValue(decoded, true).Fields)
	if p == nil {
		p = properties{}
	}
	// Pulumi calls some names just that, where Terraform has function_name.
	if name, hasName := p["name"]; hasName && nameKeys[resourceType] != "" {
		p[nameKeys[resourceType]] = name
	}
	return p
}

func toValue(decoded any, respell bool) attribute.Value {
	switch v := decoded.(type) {
	case string:
		if v == unknownValue || v == secretValue {
			return attribute.Value{Unknown: true, Secret: v == secretValue}
		}
		return attribute.Value{Text: v}
	case json.Number:
		return attribute.Value{Text: v.String()}
	case bool:
		return attribute.Value{Text: strconv.FormatBool(v)}
	case []any:
		list := make([]attribute.Value, len(v))
		for i, item := range v {
			list[i] = toValue(item, respell)
		}
		return attribute.Value{List: list}
	case map[string]any:
		return toObject(v, respell)
	default:
		return attribute.Value{}
	}
}

func toObject(decoded map[string]any, respell bool) attribute.Value {
	if _, isMarked := decoded[signatureKey]; isMarked {
		return attribute.Value{Unknown: true, Secret: true}
	}
	fields := make(map[string]attribute.Value, len(decoded))
	for key, field := range decoded {
		if !strings.HasPrefix(key, "__") && field != nil {
			fields[keyOf(key, respell)] = toValue(field, respell && !slices.Contains(userKeyed, key))
		}
	}
	return attribute.Value{Fields: fields}
}

func keyOf(key string, respell bool) string {
	if !respell {
		return key
	}
	if irregular, is := irregularKeys[key]; is {
		return irregular
	}
	return snakeCase(key)
}

func holdsSecret(v attribute.Value) bool {
	return v.Secret || slices.ContainsFunc(v.List, holdsSecret) ||
		slices.ContainsFunc(slices.Collect(maps.Values(v.Fields)), holdsSecret)
}

// deployed is how the provider last saw a resource: its outputs, and the inputs that those lack. An input with a secret
// in it stands for its output too, which a provider may have failed to mark.
func deployed(inputs, outputs properties) properties {
	all := maps.Clone(inputs)
	for key, value := range outputs {
		if !holdsSecret(inputs[key]) {
			all[key] = value
		}
	}
	return all
}

// updated is what a resource that stays will be: its new inputs, and what is computed and not among them.
func updated(resourceType string, before, inputs properties) properties {
	all := maps.Clone(inputs)
	for key, value := range before {
		_, isSet := inputs[key]
		isLivePolicy := key == "policy" && slices.Contains(computesPolicy, resourceType)
		isComputed := slices.Contains(computed, key) || key == nameKeys[resourceType] || isLivePolicy
		if isComputed && !isSet {
			all[key] = value
		}
	}
	return all
}

// unchanged lists the properties that a step leaves as they are, although its outputs and its new inputs may differ.
// An update leaves alone what only the provider sets. And where the preview lists what differs, an input that is not
// listed and looks as it did is the same, even if AWS has respelled it or it holds a secret.
func unchanged(action plan.Action, deployed, oldInputs, inputs properties, differing []string) []string {
	var keys []string
	for key := range deployed {
		old, wasSet := oldInputs[key]
		next, isSet := inputs[key]
		isOutput := !wasSet && !isSet && action == plan.Update
		isSameInput := wasSet && isSet && len(differing) > 0 && reflect.DeepEqual(old, next)
		if (isOutput || isSameInput) && !slices.Contains(differing, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// nameSecrets gives each single secret that does not change a symbol, so that it compares equal to itself.
func (p properties) nameSecrets(resourceName string, changed []string) attribute.Value {
	fields := maps.Clone(p)
	for key, value := range p {
		if value.Secret && !slices.Contains(notSingle, key) && !slices.Contains(changed, key) {
			fields[key] = attribute.Value{Text: symbolFor(resourceName + " secret " + key)}
		}
	}
	return attribute.Value{Fields: fields}
}

// inSymbol replaces what would split an ARN.
var inSymbol = strings.NewReplacer(":", ".", "/", ".")

func symbolFor(name string) string { return plan.Symbol(inSymbol.Replace(name)) }
