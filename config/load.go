package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Sources is where settings come from, weakest first.
type Sources struct {
	File        string   // YAML, if not empty
	Environment []string // NAME=value, as os.Environ gives
	Overrides   []string // key=value
}

// Load returns the defaults as the sources change them. An unknown key is an error.
func Load(sources Sources) (*Config, error) {
	c := Default()
	if sources.File != "" {
		if err := c.readYAML(sources.File); err != nil {
			return nil, fmt.Errorf("%s: %w", sources.File, err)
		}
	}
	for _, variable := range sources.Environment {
		if err := c.setFromVariable(variable); err != nil {
			return nil, err
		}
	}
	for _, override := range sources.Overrides {
		key, text, ok := strings.Cut(override, "=")
		if !ok {
			return nil, fmt.Errorf("--set %s: expected key=value", override)
		}
		key = strings.TrimSpace(key)
		if v, _ := c.find(key); v.isSecret {
			return nil, fmt.Errorf("other users can read a command line: put %s in %s, or name a file with %[1]s_file", key, Setting{Key: key}.Variable())
		}
		if err := c.set(key, text, ""); err != nil {
			return nil, err
		}
	}
	return c, c.finish()
}

// set gives a key its value. A relative path is taken from the folder.
func (c *Config) set(key, text, folder string) error {
	v, err := c.find(key)
	if err != nil {
		return err
	}
	if v.isPath && text != "" && !filepath.IsAbs(text) {
		text = filepath.Join(folder, text)
	}
	if err := v.set(text); err != nil {
		return fmt.Errorf("%s is %q: %w", key, text, err)
	}
	return nil
}

func (c *Config) find(key string) (value, error) {
	if name, ok := strings.CutPrefix(key, "fields."); ok {
		return c.fieldType(name), nil
	}
	spelling := strings.ReplaceAll(strings.ToLower(key), "-", "_")
	var similar []string
	for _, s := range c.Settings() {
		if s.Key == spelling {
			return s.value, nil
		}
		if strings.HasPrefix(s.Key, spelling[:min(len(spelling), 4)]) || strings.HasSuffix(s.Key, "."+spelling) {
			similar = append(similar, s.Key)
		}
	}
	if len(similar) == 0 {
		return value{}, fmt.Errorf("unknown setting %q: `sketchd help settings` lists them", key)
	}
	return value{}, fmt.Errorf("unknown setting %q: did you mean %s?", key, strings.Join(similar, " or "))
}

// Variable returns the name of the setting's environment variable.
func (s Setting) Variable() string {
	return "SKETCHD_" + strings.ToUpper(strings.ReplaceAll(s.Key, ".", "_"))
}

// Kubernetes sets these for a service whose name starts with sketchd.
var serviceLink = regexp.MustCompile(`_(SERVICE_(HOST|PORT\w*)|PORT(_\d+_\w+)?)$`)

func (c *Config) setFromVariable(variable string) error {
	name, text, _ := strings.Cut(variable, "=")
	if !strings.HasPrefix(name, "SKETCHD_") || serviceLink.MatchString(name) {
		return nil
	}
	settings := c.Settings()
	at := slices.IndexFunc(settings, func(s Setting) bool { return s.Variable() == name })
	if at < 0 {
		return fmt.Errorf("the environment variable %s names no setting: `sketchd help settings` lists them", name)
	}
	if err := c.set(settings[at].Key, text, ""); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *Config) readYAML(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return errors.Unwrap(err) // Load adds the name
	}
	defer file.Close()
	for decoder := yaml.NewDecoder(file); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.readNode("", document.Content[0], filepath.Dir(name), map[string]bool{}); err != nil {
			return err
		}
	}
}

// readNode takes keys that are nested, dotted or both.
func (c *Config) readNode(key string, node *yaml.Node, folder string, seen map[string]bool) error {
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if err := c.readNode(strings.TrimPrefix(key+"."+pair[0].Value, "."), pair[1], folder, seen); err != nil {
				return err
			}
		}
		return nil
	}
	var items []string
	err := node.Decode(&items)
	if err != nil {
		items = make([]string, 1)
		err = node.Decode(&items[0])
	}
	switch {
	case node.Tag == "!!null":
	case key == "":
		err = errors.New("expected YAML lines of the form key: value")
	case seen[key]:
		err = fmt.Errorf("%s is set twice", key)
	case err == nil:
		seen[key], err = true, c.set(key, strings.Join(items, ","), folder)
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}
