package trust

import (
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/callward-dev/callward/skill"
)

// Signer returns the fingerprint of the SSH key that signed the record as it is now, whether or not
// anyone trusts that key. It is empty if there is no such signature.
func Signer(record *skill.Record) string {
	signature, err := sshsig.Unarmor([]byte(record.Signature))
	if err != nil {
		return ""
	}
	key := signature.PublicKey
	itself := Publisher{Name: ssh.FingerprintSHA256(key), PublicKey: string(ssh.MarshalAuthorizedKey(key))}
	return verifySSH(record, []Publisher{itself}).Publisher
}
