"""The keys that tools use for a chunk's text and ids, in golden files and in pipeline output."""

# In each tuple, the first key that the chunk has is used.
TEXT_KEYS = (
    *("text", "page_content", "pageContent", "content", "chunk_text", "passage_text", "passage"),
    "snippet",
)
ID_KEYS = ("id", "id_", "chunk_id", "node_id", "passage_id")
DOC_ID_KEYS = ("doc_id", "document_id")
PATH_KEYS = ("source", "file_name", "file_path")
# Keys that say where a chunk came from. File names come first, because document ids are random
# unless the user has set them.
ORIGIN_KEYS = (*PATH_KEYS, "doc_uri", "uri", "url", "ref_doc_id", "source_id")
METADATA_KEYS = ("metadata", "meta")
# Keys that hold a result's list of chunks.
CHUNK_LIST_KEYS = ("contexts", "source_documents", "source_nodes", "context", "documents")
