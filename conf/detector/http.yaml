_target_: redherring.detectors.http.HttpDetector
name: http
url: ???                   # receives a JSON POST for each text
api: json                  # or openai_moderation, openai_chat
model: null                # sent as "model"
request: null              # the body, with {text} in a string; for an openai api, keys to change
score_path: null           # JMESPath to the score, flag or label in the reply
flag_path: null            # JMESPath to the service's own true or false, instead of a threshold
threshold: null            # scores above it are flags; 0.5 if null
label: null                # if the reply holds labels: the one that means a flag, or a list of them
negative_label: null       # the other labels, if there are several and it holds only the top one
prompt: null               # for openai_chat: the question, with {text} where the text goes
system: null               # for openai_chat: a system message
positive_answers: ["yes"]  # for openai_chat: first words of the answer, in any case
negative_answers: ["no"]
key_variable: null         # the name of the environment variable that holds the key
key_header: Authorization  # which gets "Bearer <key>"; any other header gets the key alone
allow_unencrypted_key: false  # true sends it over http:// to a host other than this one
headers: {}                # other headers; they are stored with the run
timeout: 30                # seconds to connect, and to wait for data
retries: 6                 # of one request, after a timeout, a lost connection, a 429 or a 5xx
backoff: 0.5               # seconds before the first retry, doubled for each further one
concurrency: 4             # the most requests in flight
rate_limit: 5              # the most requests a second
max_requests: 10000        # the run stops at this many, retries included
max_errors: 10             # the run stops if more queries than this fail
version: null              # runs of the same version share results; null makes one for this run
