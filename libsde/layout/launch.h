/* The environment variables by which launchers tell a process its place in a job. An arena's header
 * has a copy of them, so that a reader knows the rank even of a process that has gone. */
#pragma once

#define SDEI_LAUNCH_VARIABLES                                                                      \
    "SDETOOL_RANK", "SDETOOL_SIZE", "SDETOOL_JOB", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", \
        "PMIX_RANK", "PMI_RANK", "PMI_ID", "PMI_SIZE", "MPI_LOCALRANKID", "FLUX_TASK_RANK",        \
        "FLUX_JOB_SIZE", "PALS_RANKID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID",    \
        "SLURM_STEP_ID", "PMI_JOBID", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "FLUX_JOB_ID",  \
        "PALS_APID", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_NUM_NODES"
