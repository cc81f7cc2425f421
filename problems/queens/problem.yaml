problem_format_version: 2025-09
type: submit-answer
name: Queens
uuid: 9b7ac76e-49aa-4329-aad7-5957489a76f7
license: cc0
rights_owner: The judge project
