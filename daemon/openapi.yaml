openapi: 3.0.3
info:
  title: sketchd
  version: "1"
  description: >
    Answers records with the model that the daemon has learned from its topics. A token is needed if the daemon has one,
    and always off loopback.
security: [{}, { token: [] }]
paths:
  /v1/predict:
    post:
      operationId: predict
      summary: Answer one record, or an array of them. Labels are ignored, and nothing is learned.
      requestBody:
        required: true
        description: At most 16 MiB.
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Record"
                - { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/Record" } }
          image/png: { schema: { type: string, format: binary } }
          image/jpeg: { schema: { type: string, format: binary } }
          application/x-float32: { schema: { type: string, format: binary } }
      responses:
        "200":
          description: The prediction, or one for each record of an array, in its order and each with its own status.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Prediction"
                  - { type: array, items: { $ref: "#/components/schemas/Prediction" } }
        "400": { $ref: "#/components/responses/Refused" }
        "401": { $ref: "#/components/responses/Refused" }
        "403": { $ref: "#/components/responses/Refused" }
        "413": { $ref: "#/components/responses/Refused" }
        "422":
          description: The one record cannot be used.
          content: { application/json: { schema: { $ref: "#/components/schemas/Prediction" } } }
        "503":
          description: There is one record, and nothing has been learned yet.
          content: { application/json: { schema: { $ref: "#/components/schemas/Prediction" } } }
  /v1/status:
    get:
      operationId: status
      summary: Describe the model and the daemon.
      responses:
        "200":
          description: What `sketchd inspect --json` prints.
          content:
            application/json:
              schema:
                type: object
                required: [digest, classes, labels, ready]
                properties:
                  digest: { type: string, nullable: true, description: Of the summed sketch; null until the spec is fixed. }
                  classes: { type: object, additionalProperties: { type: integer } }
                  labels: { type: integer }
                  ready: { type: boolean }
        "401": { $ref: "#/components/responses/Refused" }
        "403": { $ref: "#/components/responses/Refused" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  responses:
    Refused:
      description: The request is malformed, too large or not allowed. The text says which.
      content: { text/plain: { schema: { type: string } } }
  schemas:
    Record:
      type: object
      description: The object as it would be on an input topic.
      example: { id: t-18, amount: 12, note: "where is my card?" }
    Prediction:
      type: object
      additionalProperties: false
      required: [id, status, label]
      properties:
        id: { nullable: true, description: "The record's id, as it came." }
        status: { type: string, enum: [ok, not_ready, abstained, rejected] }
        label: { type: string, nullable: true, description: Null unless the status is ok. }
        confidence: { $ref: "#/components/schemas/Share" }
        novelty: { $ref: "#/components/schemas/Share" }
        stage: { type: string, enum: [sketch, npclv] }
        top:
          type: array
          maxItems: 3
          items:
            type: object
            required: [label, p]
            properties: { label: { type: string }, p: { $ref: "#/components/schemas/Share" } }
        references:
          type: array
          description: Those that decided an escalated record, if npclv.explain is set.
          items:
            type: object
            required: [id, label, distance]
            properties: { id: { nullable: true }, label: { type: string }, distance: { type: number } }
        error: { type: string, description: Why the record was rejected. }
    Share: { type: number, minimum: 0, maximum: 1 }
