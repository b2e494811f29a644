package cfn

// IsKnown reports whether the package says of a type what it stands for, or how it is named.
func IsKnown(typeName string) bool {
	_, isNamed := resourceTypes[typeName]
	return isNamed || describers[typeName] != nil
}
