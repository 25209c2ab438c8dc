package trust

import (
	"bytes"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/callward-dev/callward/skill"
)

// Namespace keeps a signature of a skill from passing for one of anything else, such as a commit.
const Namespace = "callward"

// Sign returns the armored signature of a record's digest, as "ssh-keygen -Y sign" would.
func Sign(record *skill.Record, signer ssh.Signer) (string, error) {
	digest, err := record.ComputeDigest()
	if err != nil {
		return "", err
	}
	signature, err := sshsig.Sign(strings.NewReader(digest), signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(signature)), nil
}

func verifySSH(record *skill.Record, publishers []Publisher) skill.Evidence {
	signature, err := sshsig.Unarmor([]byte(record.Signature))
	if err != nil {
		return skill.Evidence{}
	}
	for _, publisher := range publishers {
		key, err := publisher.key()
		if err != nil || !bytes.Equal(key.Marshal(), signature.PublicKey.Marshal()) {
			continue
		}
		digest, err := record.ComputeDigest()
		if err == nil && sshsig.Verify(strings.NewReader(digest), signature, key, signature.HashAlgorithm, Namespace) == nil {
			return skill.Evidence{Publisher: publisher.Name}
		}
		return skill.Evidence{Findings: []skill.Finding{badSignature("signature", "",
			"It was changed after %s signed it, or the signature is not in the namespace %q.", publisher.Name, Namespace)}}
	}
	return skill.Evidence{}
}
